//! Typed arguments, globals and constants, and what a kernel tells of itself.

use syclbin::properties::Supplier;
use syclbin_runtime::{bf16, f16};
use syclbin_tests::variants;

use super::*;

on_each_backend!(
    floats_of_16_bits_are_numbers_and_elements,
    a_free_function_gets_its_kernel_handler,
    globals_are_typed_and_have_addresses,
    an_accessor_is_one_argument,
    a_kernel_tells_its_parameters_and_limits,
);

impl Bench {
    fn fixture(&self, name: &str) -> KernelBundle<Executable> {
        let file =
            variants::open(&format!("{name}{}.syclbin", if self.is_gpu() { "_sm90" } else { "" }));
        KernelBundle::from_files(self.context(), &[file]).unwrap()
    }
}

fn floats_of_16_bits_are_numbers_and_elements(bench: &Bench) {
    let queue = &bench.queue;
    let a = queue.alloc_from(MemoryKind::Device, &[1.5, -2.0].map(f16::from_f32)).unwrap();
    let b = queue.alloc_from(MemoryKind::Device, &[64.0, 0.25].map(bf16::from_f32)).unwrap();
    let out = queue.alloc::<f32>(MemoryKind::Device, 2).unwrap();
    let launch = Launch::new(2).arg(&a).arg(&b).arg(f16::from_f32(3.0)).arg(&out);
    // SAFETY: each work-item writes its own element.
    unsafe { queue.launch(&bench.bundle.kernel("halves").unwrap(), &launch) }.unwrap();
    assert_eq!(queue.read(&out).unwrap(), [68.5, -5.75]);
}

fn a_free_function_gets_its_kernel_handler(bench: &Bench) {
    let plain = bench.load_for_device(bench.context(), "free_handler");
    let out = bench.queue.alloc::<i32>(MemoryKind::Device, 1).unwrap();
    for (bundle, gain) in [(plain.with_constant_value("gain", 8).unwrap(), 8), (plain, 3)] {
        assert_eq!(bundle.constant::<i32>("gain").unwrap(), gain);
        assert_eq!(bundle.constant_bytes("gain").unwrap(), gain.to_le_bytes());
        assert!(bundle.constant::<i64>("gain").is_err());
        let kernel = bundle.kernel("get_gain").unwrap();
        assert_eq!(kernel.arguments().unwrap()[1].supplier, Supplier::Constants);
        for launch in
            [Launch::new(1).arg(&out), Launch::new(1).arg(&out).arg(Arg::kernel_handler())]
        {
            // SAFETY: it writes one integer.
            unsafe { bench.queue.launch(&kernel, &launch) }.unwrap();
            assert_eq!(bench.queue.read(&out).unwrap(), [gain]);
        }
    }
}

fn globals_are_typed_and_have_addresses(bench: &Bench) {
    let (queue, bundle) = (&bench.queue, bench.fixture("dg_usm"));
    queue.set_global(&bundle, "counter", &40_i32).unwrap();
    let address = bundle.global_address("counter", &bench.device).unwrap();
    let launch = Launch::new(1).arg(Arg::pointer(address)).arg(2);
    // SAFETY: it changes one integer.
    unsafe { queue.launch(&bench.bundle.kernel("add").unwrap(), &launch) }.unwrap();
    assert_eq!(queue.global::<i32>(&bundle, "counter").unwrap(), 42);
    let error = queue.set_global(&bundle, "counter", &1_u16).unwrap_err();
    assert_eq!(error.to_string(), "the device global counter has 4 bytes, not 2");
    assert!(bench.fixture("dg_image").global_address("counter", &bench.device).is_err());
}

fn an_accessor_is_one_argument(bench: &Bench) {
    let kernel = bench.fixture("lambda").kernel("demo::Reverse").unwrap();
    let values = bench.queue.alloc_from(MemoryKind::Device, &[0, 1, 2, 3, 4, 5, 6, 7]).unwrap();
    let launch =
        |length| Launch::new(8).local(4).local_accessor::<i32>(4).accessor(&values, length);
    // SAFETY: each group reverses its own four elements, and the second launch is refused.
    let [fitting, too_long] =
        [8, 9].map(|length| unsafe { bench.queue.launch(&kernel, &launch(length)) });
    fitting.unwrap();
    assert_eq!(bench.queue.read(&values).unwrap(), [3, 2, 1, 0, 7, 6, 5, 4]);
    assert!(
        too_long
            .unwrap_err()
            .to_string()
            .ends_with("is an accessor that is larger than its buffer")
    );
}

fn a_kernel_tells_its_parameters_and_limits(bench: &Bench) {
    let add = bench.bundle.kernel("add").unwrap();
    let sizes = add.parameters().unwrap().iter().map(|parameter| parameter.size().unwrap());
    assert_eq!((Vec::from_iter(sizes), add.required_work_group_size()), (vec![8, 4], None));
    assert!(
        (64..=bench.device.info().max_work_group_size().unwrap())
            .contains(&add.max_work_group_size())
    );
    let fixed = bench.fixture("reqd_size").kernel("Wg2x4").unwrap();
    assert_eq!(fixed.required_work_group_size(), Some([2, 4].into()));
}
