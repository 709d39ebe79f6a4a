// Intel's side of the benchmarks.
//
//   intel load FILE            prints the seconds that get_kernel_bundle<input> takes
//   intel first FILE KERNEL    loads an executable file, runs a copy of iota and prints a result
//   intel source FILE KERNEL   the same from SYCL source
#include <sycl/sycl.hpp>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>

namespace experimental = sycl::ext::oneapi::experimental;
using Clock = std::chrono::steady_clock;
using State = sycl::bundle_state;

static sycl::kernel_bundle<State::executable> compile(const sycl::context &context,
                                                      const std::filesystem::path &file) {
    std::stringstream text;
    text << std::ifstream(file).rdbuf();
    auto source = experimental::create_kernel_bundle_from_source(
        context, experimental::source_language::sycl, text.str());
    return experimental::build(source);
}

int main(int, char **arguments) {
    sycl::queue queue{sycl::cpu_selector_v};
    const sycl::context context = queue.get_context();
    const std::filesystem::path file = arguments[2];
    if (std::string(arguments[1]) == "load") {
        const Clock::time_point start = Clock::now();
        const auto bundle = experimental::get_kernel_bundle<State::input>(context, file);
        std::cout << std::chrono::duration<double>(Clock::now() - start).count() << std::endl;
        std::_Exit(0);
    }
    auto bundle = std::string(arguments[1]) == "source"
                      ? compile(context, file)
                      : experimental::get_kernel_bundle<State::executable>(context, file);
    const sycl::kernel kernel = bundle.ext_oneapi_get_kernel(arguments[3]);
    float *values = sycl::malloc_shared<float>(8, queue);
    queue.submit([&](sycl::handler &handler) {
        handler.set_args(2.5f, values);
        handler.parallel_for(sycl::nd_range<1>(8, 4), kernel);
    }).wait();
    std::cout << values[7] << std::endl;
    // Taking the bundle apart is no part of the time to a first result.
    std::_Exit(0);
}
