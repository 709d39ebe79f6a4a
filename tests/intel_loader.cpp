// Loads a SYCLBIN with Intel's SYCL runtime, runs kernels on the CPU and prints their buffers.
//
//   intel_loader STATE FILE < LAUNCHES
//
// Each line of stdin is KERNEL GLOBAL LOCAL ARG..., with one-dimensional ranges. An ARG is `null`,
// a number (`f32:2.5`) or a buffer (`i32[8]:1,2`). Each launch prints one line, such as
// `arg0 = 1 2; arg1 = 3`. A mangled KERNEL takes the arguments of its compiled signature.
#include <sycl/sycl.hpp>

#include <sycl/backend/opencl.hpp>

#include <algorithm>
#include <functional>
#include <iostream>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace experimental = sycl::ext::oneapi::experimental;
using State = sycl::bundle_state;
using Bundle = sycl::kernel_bundle<State::executable>;

struct Argument {
    std::function<void(sycl::handler &, int)> set;
    // Empty unless it is a buffer.
    std::function<void()> print;
};

static Bundle load(const sycl::context &context, const std::string &state,
                   const std::filesystem::path &file) {
    if (state == "input")
        return sycl::build(experimental::get_kernel_bundle<State::input>(context, file));
    if (state == "object")
        return sycl::link(experimental::get_kernel_bundle<State::object>(context, file));
    return experimental::get_kernel_bundle<State::executable>(context, file);
}

// The runtime cannot look up a mangled name, but the program that it built can.
static sycl::kernel find(Bundle &bundle, const std::string &name) {
    if (name.rfind("_Z", 0) != 0)
        return bundle.ext_oneapi_get_kernel(name);
    for (cl_program program : sycl::get_native<sycl::backend::opencl>(bundle))
        if (cl_kernel kernel = clCreateKernel(program, name.c_str(), nullptr))
            return sycl::make_kernel<sycl::backend::opencl>(kernel, bundle.get_context());
    throw std::runtime_error("no built program has the kernel " + name);
}

// `Wide` is the type in which a `T` is read and printed.
template <class T, class Wide>
static Argument parse_as(sycl::queue &queue, size_t length, std::istream &numbers) {
    std::vector<T> values;
    for (Wide value; numbers >> value;)
        values.push_back(static_cast<T>(value));
    if (length == 0)
        return {[value = values.at(0)](sycl::handler &handler, int index) {
                    handler.set_arg(index, experimental::raw_kernel_arg(&value, sizeof value));
                },
                nullptr};
    values.resize(length, T(0));
    T *buffer = sycl::malloc_shared<T>(length, queue);
    std::copy(values.begin(), values.end(), buffer);
    return {[=](sycl::handler &handler, int index) { handler.set_arg(index, buffer); },
            [=] {
                for (size_t index = 0; index < length; index++)
                    std::cout << ' ' << static_cast<Wide>(buffer[index]);
            }};
}

static Argument parse(sycl::queue &queue, std::string text) {
    if (text == "null")
        return {[](sycl::handler &handler, int index) { handler.set_arg(index, (void *)nullptr); },
                nullptr};
    const bool is_buffer = text.find('[') != std::string::npos;
    std::replace_if(
        text.begin(), text.end(), [](char c) { return c == '[' || c == ']' || c == ':' || c == ','; },
        ' ');
    std::istringstream words(text);
    std::string type;
    size_t length = 0;
    words >> type;
    if (is_buffer)
        words >> length;
    if (type == "i32") return parse_as<int32_t, int64_t>(queue, length, words);
    if (type == "i64") return parse_as<int64_t, int64_t>(queue, length, words);
    if (type == "u64") return parse_as<uint64_t, uint64_t>(queue, length, words);
    if (type == "f16") return parse_as<sycl::half, float>(queue, length, words);
    if (type == "f32") return parse_as<float, float>(queue, length, words);
    if (type == "f64") return parse_as<double, double>(queue, length, words);
    throw std::runtime_error("unknown type " + type);
}

static void launch(sycl::queue &queue, Bundle &bundle, std::istringstream words) {
    std::string name;
    size_t global, local;
    words >> name >> global >> local;
    const sycl::kernel kernel = find(bundle, name);
    std::vector<Argument> arguments;
    for (std::string word; words >> word;)
        arguments.push_back(parse(queue, word));
    queue.submit([&](sycl::handler &handler) {
        for (size_t index = 0; index < arguments.size(); index++)
            arguments[index].set(handler, index);
        handler.parallel_for(sycl::nd_range<1>(global, local), kernel);
    });
    queue.wait_and_throw();
    const char *separator = "";
    for (size_t index = 0; index < arguments.size(); index++)
        if (arguments[index].print) {
            std::cout << std::exchange(separator, "; ") << "arg" << index << " =";
            arguments[index].print();
        }
    std::cout << std::endl;
}

int main(int count, char **arguments) try {
    if (count != 3)
        throw std::runtime_error("usage: intel_loader STATE FILE < LAUNCHES");
    sycl::queue queue(sycl::cpu_selector_v);
    Bundle bundle = load(queue.get_context(), arguments[1], arguments[2]);
    for (std::string line; std::getline(std::cin, line);)
        launch(queue, bundle, std::istringstream(line));
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
