//! The grammar of property text, and its base64.

use proptest::collection::vec;
use proptest::prelude::any;
use syclbin::ErrorKind;
use syclbin::properties::{ByteArray, Properties, PropertySets, Value};

use crate::seeded;

fn rewritten(text: &str) -> String {
    Properties::new(text.as_bytes()).decode().unwrap().to_string()
}

#[test]
fn byte_arrays_are_encoded_as_the_compiler_encodes_them() {
    for (data, bits, text) in [
        (&b""[..], 0, "AAAAAAAAAAA"),
        (&[0], 2, "CAAAAAAAAAAA"),
        (&[5], 4, "EAAAAAAAAAQB"),
        (&[6, 0, 0, 0], 32, "gAAAAAAAAAgBAAAA"),
        (b"tgllp", 40, "oAAAAAAAAAAdnxGbwB"),
        (b"spir64-unknown-unknown", 176, "wCAAAAAAAAwcwlmc2QTL152au92du1Sdutmbvdnb"),
    ] {
        assert_eq!(Value::from(ByteArray::with_bits(data, bits)).to_string(), format!("2|{text}"));
        let line = format!("[s]\nk=2|{text}");
        let sets = Properties::new(line.as_bytes()).decode().unwrap();
        let array = sets.get("s", "k").unwrap().array().unwrap();
        assert_eq!((Vec::from_iter(array.bytes()), array.bits()), (data.to_vec(), bits));
    }
}

#[test]
fn any_bytes_survive_encoding() {
    seeded::check(200, vec(any::<u8>(), 0..40), |data| {
        assert!(ByteArray::new(&data).bytes().eq(data));
    });
}

#[test]
fn unknown_sets_and_keys_keep_their_order() {
    let text = "[z]\nb=1|2\na [x]|y=1|4294967295\n[empty]\n[a[1]]\nk=2|AAAAAAAAAAA\n";
    assert_eq!(rewritten(text), text);
}

#[test]
fn loose_text_reads_as_llvm_reads_it() {
    assert_eq!(rewritten(""), "");
    assert_eq!(rewritten("[s] dropped\r\n\nk=1|1\r\nj=1|02"), "[s]\nk=1|1\nj=1|2\n");
    assert_eq!(rewritten("[s]\nk=1|1\nj=1|2\n[t]\n[s]\nk=1|3\n"), "[s]\nk=1|3\nj=1|2\n[t]\n");
}

#[test]
fn a_broken_line_is_named_with_its_offset() {
    for (line, words) in [
        (&b"[open"[..], "no closing bracket"),
        (b"word", "expected [set] or key=value"),
        (b"=1|1", "expected [set] or key=value"),
        (b"k=", "expected 1|number or 2|base64"),
        (b"k=3|1", "expected 1|number or 2|base64"),
        (b"k=1|-1", "below 2^32"),
        (b"k=1|4294967296", "below 2^32"),
        (b"k=2|AAAAAAAAAA*", "base64 digits"),
        (b"k=2|AAAA", "cannot hold a bit count"),
        (b"k=2|AAAAAAAAAAAAA", "cannot hold a bit count"),
        (b"k=2|gAAAAAAAAAgB", "claims 32 bits, but holds 1 bytes"),
        (b"k\xff=1|1", "not UTF-8"),
    ] {
        let text = [b"[s]\n", line, b"\nafter=1|1\n"].concat();
        let error = Properties::new(&text).decode().unwrap_err();
        assert_eq!((error.kind(), error.offset()), (ErrorKind::BadProperty, 4));
        assert!(error.message().contains(words), "{error}");
        assert!(Properties::new(&text).lines().map(|line| line.is_ok()).eq([true, false, true]));
    }
    let error = Properties::new(b"k=1|1").decode().unwrap_err();
    assert!(error.message().contains("before any [set]"));
}

#[test]
fn sets_are_changed_in_place() {
    let mut sets = Properties::new(b"[s]\na=1|1\nb=1|2\nc=1|3\n[t]\nd=1|4\n").decode().unwrap();
    sets.insert("s", "a", 9).unwrap();
    sets.insert("u", "e", 5).unwrap();
    assert_eq!(sets.remove("s", "b").unwrap().number(), Ok(2));
    sets.retain(|set, _| set != "t");
    assert_eq!(sets.to_text(), b"[s]\na=1|9\nc=1|3\n[t]\n[u]\ne=1|5\n");
}

#[test]
fn names_that_the_text_cannot_hold_are_refused() {
    let mut sets = PropertySets::new();
    for (set, key) in [("s", ""), ("s", "[k"), ("s", "a=b"), ("s", "a\nb"), ("s\n", "k")] {
        assert!(sets.insert(set, key, 1).is_err(), "{set:?} {key:?}");
    }
    assert_eq!(sets.to_text(), b"");
}
