//! Holds our declarations against the drivers' own headers, by compiling assertions with g++.

use std::env;
use std::io::Write;
use std::process::{Command, Stdio};

/// A function's name, result type and parameter types, as Rust spells them.
pub(super) type Signature = (&'static str, &'static str, &'static [&'static str]);

/// A structure's name and size, and the name, offset and size of each field.
pub(super) type Layout = (&'static str, usize, &'static [(&'static str, usize, usize)]);

/// `shape<T>` is what the calling convention sees of a type: numbers keep their size, structures
/// their identity and pointers their depth. Opaque structures and callbacks become `void`.
const PRELUDE: &str = "
#include <cstddef>
#include <cstdint>
#include <type_traits>
using f32 = float; using u16 = uint16_t;
using u8 = uint8_t; using u32 = uint32_t; using u64 = uint64_t; using usize = size_t;
using i32 = int32_t; using isize = intptr_t; using c_char = char; using c_void = void;
using Handle = void *;
template <size_t> struct number;
template <class T, class = void> struct erase { using type = void; };
template <class T> using shape = typename erase<std::remove_cv_t<T>>::type;
template <class T> struct erase<T, std::enable_if_t<!std::is_pointer_v<T> && (sizeof(T) > 0)>> {
    using type = std::conditional_t<std::is_class_v<T>, T, number<sizeof(T)>>;
};
template <class T> struct erase<T *> { using type = shape<T> *; };
template <class... T> struct list;
template <class R, class... A> list<shape<R>, shape<A>...> *signature(R (*)(A...));
";

/// C++ assertions, one for each declaration.
pub(super) struct Assertions(String);

impl Assertions {
    /// `preamble` includes the headers and says what `Status` is.
    pub(super) fn new(preamble: &str) -> Self {
        Self(format!("{PRELUDE}{preamble}\n"))
    }

    fn assert(&mut self, condition: &str) {
        self.0 += &format!("static_assert({condition});\n");
    }

    pub(super) fn constants(mut self, constants: &[(&str, i64)]) -> Self {
        for (name, value) in constants {
            self.assert(&format!("int64_t({name}) == {value}"));
        }
        self
    }

    pub(super) fn structures(mut self, layouts: &[Layout]) -> Self {
        for (name, size, fields) in layouts {
            self.assert(&format!("sizeof({name}) == {size}"));
            for (field, offset, size) in *fields {
                let field = field.trim_start_matches("r#");
                self.assert(&format!("offsetof({name}, {field}) == {offset}"));
                self.assert(&format!("sizeof({name}::{field}) == {size}"));
            }
        }
        self
    }

    pub(super) fn functions(mut self, signatures: &[Signature]) -> Self {
        for (name, result, parameters) in signatures {
            let parameters: Vec<String> = parameters.iter().map(|text| c_type(text)).collect();
            let ours = format!("({} (*)({}))0", c_type(result), parameters.join(", "));
            self.assert(&format!(
                "std::is_same_v<decltype(signature({name})), decltype(signature({ours}))>"
            ));
        }
        self
    }

    /// Panics with the compiler's messages unless all hold.
    pub(super) fn check(self) {
        if let Err(messages) = self.compile() {
            panic!("{messages}");
        }
    }

    fn compile(self) -> Result<(), String> {
        let folders = env::var_os("SYCLBIN_HEADERS").expect("run `tests/install headers`");
        let mut compiler = Command::new("g++")
            .args(["-std=c++17", "-fsyntax-only", "-w", "-x", "c++", "-"])
            .env("CPATH", folders)
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .expect("g++");
        compiler.stdin.take().unwrap().write_all(self.0.as_bytes()).unwrap();
        let output = compiler.wait_with_output().unwrap();
        let messages = String::from_utf8_lossy(&output.stderr).into_owned();
        if output.status.success() { Ok(()) } else { Err(messages) }
    }
}

/// `*mut *const u8` as `u8**`.
fn c_type(rust: &str) -> String {
    let pointee = rust.rsplit(['*', ' ', '\n']).next().unwrap();
    format!("{pointee}{}", "*".repeat(rust.matches('*').count()))
}

#[test]
#[ignore = "needs `tests/install headers` and g++"]
fn a_wrong_declaration_is_caught() {
    let holds = |parameters| {
        let assertions = Assertions::new("int f(struct opaque *, const size_t *);");
        assertions.functions(&[("f", "i32", parameters)]).compile().is_ok()
    };
    assert!(holds(&["Handle", "*const usize"]));
    assert!(!holds(&["Handle", "*const u32"]));
    assert!(!holds(&["*mut Handle", "*const usize"]));
    assert!(!holds(&["Handle"]));
    assert!(Assertions::new("#define ONE 1").constants(&[("ONE", 2)]).compile().is_err());
}
