// Loads SYCLBIN files with Intel's SYCL runtime, runs kernels on the CPU and prints their buffers.
//
// It answers each line of stdin with one line, which starts with `error: ` after a failure.
//
//   load STATE FILE               Replaces the bundle, and answers `loaded`. An `input` file is
//                                 built; with `input-linked` it is compiled and then linked.
//   KERNEL GLOBAL LOCAL ARG...    Launches, and answers as in `arg0 = 1 2; arg1 = 3`.
//
// Ranges and arguments are written as for `syclbin run`, and `repeat=N` may stand among the
// arguments. A KERNEL given by its symbol takes the arguments of its compiled signature.
#include <sycl/sycl.hpp>

#include <sycl/backend/opencl.hpp>

#include <algorithm>
#include <any>
#include <functional>
#include <iostream>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace experimental = sycl::ext::oneapi::experimental;
using State = sycl::bundle_state;
using Bundle = sycl::kernel_bundle<State::executable>;

struct Argument {
    std::vector<char> bytes;
    size_t local_size = 0;
    // Set if it is one buffer and nothing else.
    void *pointer = nullptr;
    // Prints the buffer in it, if it has one.
    std::function<void(std::ostream &)> print;

    template <class T> void append(const T &value) {
        const char *start = reinterpret_cast<const char *>(&value);
        bytes.insert(bytes.end(), start, start + sizeof value);
    }
};

static std::vector<std::string> split(const std::string &text, char separator) {
    std::istringstream stream(text);
    std::vector<std::string> parts;
    for (std::string part; std::getline(stream, part, separator);)
        if (!part.empty())
            parts.push_back(part);
    return parts;
}

// No bundle is freed before the end. Once one with a device global has been, both releases
// sometimes crash or throw bad_alloc when they launch a kernel of a later one.
static std::vector<std::any> kept;

template <State S> static sycl::kernel_bundle<S> keep(const sycl::kernel_bundle<S> &bundle) {
    kept.emplace_back(bundle);
    return bundle;
}

static Bundle load(const sycl::context &context, const std::string &state,
                   const std::filesystem::path &file) {
    if (state == "executable")
        return experimental::get_kernel_bundle<State::executable>(context, file);
    if (state == "object")
        return sycl::link(keep(experimental::get_kernel_bundle<State::object>(context, file)));
    const auto input = keep(experimental::get_kernel_bundle<State::input>(context, file));
    return state == "input" ? sycl::build(input) : sycl::link(keep(sycl::compile(input)));
}

// The runtime cannot look up a mangled name, but the program that it built can.
static sycl::kernel find(Bundle &bundle, const std::string &name) {
    if (name[0] != '_')
        return bundle.ext_oneapi_get_kernel(name);
    for (cl_program program : sycl::get_native<sycl::backend::opencl>(bundle))
        if (cl_kernel kernel = clCreateKernel(program, name.c_str(), nullptr))
            return sycl::make_kernel<sycl::backend::opencl>(kernel, bundle.get_context());
    throw std::runtime_error("no built program has the kernel " + name);
}

// `Wide` is the type in which a `T` is read and printed.
template <class T, class Wide>
static void add_as(sycl::queue &queue, Argument &argument, size_t length, std::istream &numbers) {
    std::vector<T> values;
    for (Wide value; numbers >> value;)
        values.push_back(static_cast<T>(value));
    if (length == 0) {
        for (const T &value : values)
            argument.append(value);
        return;
    }
    values.resize(length, T(0));
    T *buffer = sycl::malloc_shared<T>(length, queue);
    std::copy(values.begin(), values.end(), buffer);
    argument.append(argument.pointer = buffer);
    argument.print = [=](std::ostream &out) {
        for (size_t index = 0; index < length; index++)
            out << ' ' << static_cast<Wide>(buffer[index]);
    };
}

static void add_field(sycl::queue &queue, Argument &argument, std::string text) {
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
    if (type == "null") return argument.append<void *>(nullptr);
    if (type == "local") return void(words >> argument.local_size);
    if (type == "i8") return add_as<int8_t, int64_t>(queue, argument, length, words);
    if (type == "u8") return add_as<uint8_t, uint64_t>(queue, argument, length, words);
    if (type == "i16") return add_as<int16_t, int64_t>(queue, argument, length, words);
    if (type == "u16") return add_as<uint16_t, uint64_t>(queue, argument, length, words);
    if (type == "i32") return add_as<int32_t, int64_t>(queue, argument, length, words);
    if (type == "i64") return add_as<int64_t, int64_t>(queue, argument, length, words);
    if (type == "u64") return add_as<uint64_t, uint64_t>(queue, argument, length, words);
    if (type == "f16") return add_as<sycl::half, float>(queue, argument, length, words);
    if (type == "f32") return add_as<float, float>(queue, argument, length, words);
    if (type == "f64") return add_as<double, double>(queue, argument, length, words);
    throw std::runtime_error("unknown type " + type);
}

static Argument parse(sycl::queue &queue, const std::string &text) {
    Argument argument;
    for (const std::string &field : split(text, '+'))
        add_field(queue, argument, field);
    if (argument.bytes.size() > sizeof(void *))
        argument.pointer = nullptr;
    return argument;
}

static void set(sycl::handler &handler, int index, const Argument &argument) {
    const std::vector<char> &bytes = argument.bytes;
    if (argument.local_size != 0) {
        experimental::work_group_memory<char[]> memory(argument.local_size, handler);
        handler.set_arg(index, memory);
    } else if (argument.pointer)
        handler.set_arg(index, argument.pointer);
    else
        handler.set_arg(index, experimental::raw_kernel_arg(bytes.data(), bytes.size()));
}

template <int N>
static sycl::nd_range<N> range(const std::vector<std::string> &all, const std::vector<std::string> &group) {
    sycl::range<N> global, local;
    for (int index = 0; index < N; index++) {
        global[index] = std::stoul(all.at(index));
        local[index] = std::stoul(group.at(index));
    }
    return {global, local};
}

static std::string launch(sycl::queue &queue, Bundle &bundle, const std::vector<std::string> &words) {
    const sycl::kernel kernel = find(bundle, words.at(0));
    const auto global = split(words.at(1), 'x'), local = split(words.at(2), 'x');
    std::vector<Argument> arguments;
    size_t repeat = 1;
    for (size_t index = 3; index < words.size(); index++)
        if (words[index].rfind("repeat=", 0) == 0)
            repeat = std::stoul(words[index].substr(7));
        else
            arguments.push_back(parse(queue, words[index]));
    while (repeat--) {
        queue.submit([&](sycl::handler &handler) {
            for (size_t index = 0; index < arguments.size(); index++)
                set(handler, index, arguments[index]);
            if (global.size() == 1) handler.parallel_for(range<1>(global, local), kernel);
            if (global.size() == 2) handler.parallel_for(range<2>(global, local), kernel);
            if (global.size() == 3) handler.parallel_for(range<3>(global, local), kernel);
        });
        queue.wait_and_throw();
    }
    std::ostringstream out;
    out.precision(9);
    const char *separator = "";
    for (size_t index = 0; index < arguments.size(); index++)
        if (arguments[index].print)
            arguments[index].print(out << std::exchange(separator, "; ") << "arg" << index << " =");
    return out.str();
}

int main() {
    sycl::queue queue(sycl::cpu_selector_v);
    std::optional<Bundle> bundle;
    for (std::string line; std::getline(std::cin, line);) {
        const std::vector<std::string> words = split(line, ' ');
        std::string answer = "loaded";
        try {
            if (words.at(0) == "load") {
                bundle.reset();
                bundle = keep(load(queue.get_context(), words.at(1), words.at(2)));
            } else
                answer = launch(queue, bundle.value(), words);
        } catch (const std::exception &error) {
            answer = std::string("error: ") + error.what();
            std::replace(answer.begin(), answer.end(), '\n', ' ');
        }
        // The mark sets answers apart from what kernels print.
        std::cout << "\n> " << answer << std::endl;
    }
    bundle.reset();
    kept.clear();
}
