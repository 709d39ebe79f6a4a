//! Tells in linear time how much work the demangler may have with a name.
//!
//! `cpp_demangle` backtracks and cannot be stopped. Where it fails inside some constructs, it reads
//! them again in another way, so nesting those takes exponential time. This walks the Itanium C++
//! ABI's grammar without backtracking, and counts each such construct as often as it may be read.

/// How deep a name may nest. CUTLASS passes the demangler's default of 96.
pub(super) const DEEPEST: u32 = 192;

const BUILTIN_TYPES: &[u8] = b"vwbcahstijlmxynofdegz";
/// Each is followed by a type.
const TYPE_MODIFIERS: &[u8] = b"rVKPROCG";

/// The most steps that demangling `name` can take. `None` if it is no mangled name.
pub(super) fn steps(name: &[u8]) -> Option<u64> {
    let mut walk = Walk { rest: name.strip_prefix(b"_Z")?, size: name.len(), steps: 0, depth: 0 };
    walk.encoding()?;
    // The suffix of a function's clone is cheap.
    matches!(walk.rest, [] | [b'.', ..]).then_some(walk.steps)
}

struct Walk<'a> {
    rest: &'a [u8],
    size: usize,
    steps: u64,
    depth: u32,
}

type Rule<'a> = fn(&mut Walk<'a>) -> Option<()>;

impl<'a> Walk<'a> {
    /// Walks a construct that the demangler may read this many `times`.
    fn nested(&mut self, times: u64, walk: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let outside = std::mem::replace(&mut self.steps, 1);
        self.depth += 1;
        (self.depth < DEEPEST).then(|| walk(self))??;
        self.depth -= 1;
        self.steps = self.steps.saturating_mul(times).saturating_add(outside);
        Some(())
    }

    fn skip(&mut self, size: usize) -> Option<&mut Self> {
        self.rest = self.rest.get(size..)?;
        Some(self)
    }

    fn takes(&mut self, text: &str) -> bool {
        self.rest.starts_with(text.as_bytes()) && self.skip(text.len()).is_some()
    }

    fn expect(&mut self, text: &str) -> Option<()> {
        self.takes(text).then_some(())
    }

    fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let size = self.rest.iter().take_while(|byte| wanted(byte)).count();
        let (taken, rest) = self.rest.split_at(size);
        self.rest = rest;
        taken
    }

    /// Any number of `item`s, and then `end`.
    fn list(&mut self, item: Rule<'a>, end: &str) -> Option<()> {
        while !self.takes(end) {
            item(self)?;
        }
        Some(())
    }

    /// A number in any of the grammar's forms, if there is one, and its closing underscore.
    fn index(&mut self) -> Option<()> {
        self.takes("n");
        self.take_while(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
        self.expect("_")
    }

    fn identifier(&mut self) -> Option<()> {
        let size = str::from_utf8(self.take_while(u8::is_ascii_digit)).ok()?.parse().ok()?;
        // Text is far cheaper than structure, but not free.
        self.steps = self.steps.saturating_add(size as u64 / 16);
        self.skip(size).map(drop)
    }

    fn encoding(&mut self) -> Option<()> {
        self.nested(1, |walk| match walk.rest {
            [b'T', b'V' | b'T' | b'I' | b'S' | b'F', ..] => walk.skip(2)?.type_name(),
            [b'T', b'H' | b'W', ..] | [b'G', b'V', ..] => walk.skip(2)?.name(),
            [b'T', b'C', ..] => walk.skip(2)?.parts("t#t"),
            [b'T', b'h', ..] => walk.skip(2)?.parts("#f"),
            [b'T', b'v', ..] => walk.skip(2)?.parts("##f"),
            [b'G', b'R', ..] => walk.skip(2)?.parts("n#"),
            [b'G', b'T', ..] => walk.skip(3)?.encoding(),
            _ => {
                walk.name()?;
                while !matches!(walk.rest, [] | [b'E' | b'.', ..]) {
                    walk.parameter()?;
                }
                Some(())
            }
        })
    }

    /// The parts that these letters stand for, in order.
    fn parts(&mut self, parts: &str) -> Option<()> {
        parts.bytes().try_for_each(|part| match part {
            b't' => self.type_name(),
            b'n' => self.name(),
            b'f' => self.encoding(),
            b'e' => self.expression(),
            b'#' => self.index(),
            b'a' => self.list(Self::argument, "E"),
            b'l' => self.list(Self::expression, "E"),
            b'o' => self.skip(2).map(drop),
            b'u' => self.unresolved_name(),
            _ => self.rest.starts_with(&[part]).then(|| self.skip(1).map(drop))?,
        })
    }

    fn name(&mut self) -> Option<()> {
        match self.rest {
            [b'N', ..] => self.nested(1, |walk| {
                walk.skip(1)?.take_while(|byte| b"rVKROH".contains(byte));
                walk.list(Self::name_part, "E")
            }),
            [b'Z', ..] => self.nested(1, Self::local_name),
            [b'0'..=b'9', ..] => {
                self.nested(1, |walk| walk.name_part().and_then(|()| walk.arguments()))
            }
            _ => self.nested(2, |walk| {
                walk.takes("St");
                walk.name_part()?;
                walk.arguments()
            }),
        }
    }

    fn local_name(&mut self) -> Option<()> {
        self.parts("ZfE")?;
        if !self.takes("s") {
            self.parts(if self.rest.starts_with(b"d") { "d#n" } else { "n" })?;
        }
        self.discriminator()
    }

    fn discriminator(&mut self) -> Option<()> {
        match self.rest {
            [b'_', b'_', b'0'..=b'9', ..] => self.skip(2)?.index(),
            [b'_', b'0'..=b'9', ..] => self.skip(2).map(drop),
            _ => Some(()),
        }
    }

    fn name_part(&mut self) -> Option<()> {
        self.nested(1, |walk| {
            match walk.rest {
                [b'0'..=b'9', ..] => walk.identifier(),
                [b'L', ..] => walk.skip(1)?.identifier().and_then(|()| walk.discriminator()),
                [b'F', ..] => walk.skip(1)?.identifier(),
                [b'I', ..] => walk.arguments(),
                [b'M', ..] => walk.parts("M"),
                [b'C', b'I', ..] => walk.skip(3)?.type_name(),
                [b'D', b't' | b'T', ..] => walk.parts("oeE"),
                [b'U', b'l', ..] => {
                    walk.skip(2)?.list(Self::type_name, "E").and_then(|()| walk.index())
                }
                [b'U', b't', ..] => walk.parts("o#"),
                [b'l', b'i', ..] | [b'v', b'0'..=b'9', ..] => walk.skip(2)?.identifier(),
                [b'c', b'v', ..] => walk.conversion(),
                [b'S', b'a'..=b'z', ..] | [b'C' | b'D', b'0'..=b'9', ..] => walk.parts("o"),
                [b'S' | b'T', ..] => walk.skip(1)?.index(),
                [b'o', b'n', ..] => walk.skip(2)?.name_part(),
                [b'a'..=b'z', ..] => walk.parts("o"),
                _ => None,
            }?;
            while walk.takes("B") {
                walk.identifier()?;
            }
            Some(())
        })
    }

    /// At each `T_I` in a conversion's type, the demangler copies all that it has and looks ahead.
    fn conversion(&mut self) -> Option<()> {
        let start = self.rest;
        self.skip(2)?.type_name()?;
        let inside = &start[..start.len() - self.rest.len()];
        let copies = inside.windows(2).filter(|pair| pair == b"_I").count();
        self.steps = self.steps.saturating_add((copies as u64).saturating_mul(self.size as u64));
        Some(())
    }

    /// A template's arguments, if it has any.
    fn arguments(&mut self) -> Option<()> {
        if self.takes("I") { self.parts("a") } else { Some(()) }
    }

    fn argument(&mut self) -> Option<()> {
        self.nested(1, |walk| match walk.rest {
            [b'X', ..] => walk.parts("XeE"),
            [b'L', ..] => walk.nested(3, Self::literal),
            [b'J' | b'I', ..] => walk.skip(1)?.parts("a"),
            [b'T', b'n', ..] => walk.parts("ot"),
            [b'T', b'p', ..] => walk.parts("o"),
            _ => walk.parameter(),
        })
    }

    /// A type, or the `requires` clause that follows the last.
    fn parameter(&mut self) -> Option<()> {
        if self.takes("Q") { self.expression() } else { self.type_name() }
    }

    fn literal(&mut self) -> Option<()> {
        self.expect("L")?;
        if self.takes("_Z") {
            return self.parts("fE");
        }
        self.type_name()?;
        self.take_while(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f' | b'n' | b'_'));
        self.expect("E")
    }

    fn type_name(&mut self) -> Option<()> {
        self.nested(1, |walk| match walk.rest {
            // The demangler takes this for a constructor, not for a complex number's type.
            [b'C', b'0'..=b'9' | b'I', ..] => None,
            [first, ..] if BUILTIN_TYPES.contains(first) => walk.skip(1).map(drop),
            [first, ..] if TYPE_MODIFIERS.contains(first) => walk.skip(1)?.type_name(),
            [b'u', ..] => walk.skip(1)?.nested(2, Self::name),
            [b'U', b'0'..=b'9', ..] => walk.skip(1)?.parts("nt"),
            [b'F', ..] => walk.nested(2, Self::function_type),
            [b'A', b'0'..=b'9' | b'_', ..] => walk.parts("A#t"),
            [b'A', ..] => walk.nested(2, |walk| walk.parts("Ae_t")),
            [b'M', ..] => walk.parts("Mtt"),
            [b'T', b's' | b'u' | b'e', ..] => walk.parts("on"),
            [b'D', b'p' | b'o' | b'x', ..] => walk.parts("ot"),
            [b'D', b'O', ..] => walk.parts("oeEt"),
            [b'D', b't' | b'T', ..] => walk.parts("oeE"),
            [b'D', b'v', b'_', ..] => walk.parts("o_e_t"),
            [b'D', b'v', ..] => walk.parts("o#t"),
            [b'D', b'F' | b'B' | b'U', b'0'..=b'9', ..] => {
                walk.skip(2)?.take_while(u8::is_ascii_digit);
                walk.skip(1).map(drop)
            }
            [b'D', b'a'..=b'z', ..] => walk.parts("o"),
            [b'N' | b'Z' | b'S' | b'T' | b'L' | b'0'..=b'9', ..] => walk.name(),
            _ => None,
        })
    }

    fn function_type(&mut self) -> Option<()> {
        self.expect("F")?;
        self.takes("Y");
        while !["E", "RE", "OE"].into_iter().any(|end| self.takes(end)) {
            self.type_name()?;
        }
        Some(())
    }

    fn expression(&mut self) -> Option<()> {
        self.nested(1, |walk| match walk.rest {
            [b'L', ..] => walk.nested(3, Self::literal),
            [b'T', ..] => walk.parts("T#"),
            [b'f', b'p', ..] => walk.parts("o#"),
            [b'f', b'L', b'0'..=b'9', ..] => {
                walk.skip(2)?.take_while(u8::is_ascii_digit);
                walk.parts("p#")
            }
            [b'0'..=b'9', ..] | [b's', b'r', ..] | [b'o' | b'd', b'n', ..] => {
                walk.unresolved_name()
            }
            [b'c', b'v', ..] => {
                walk.parts("ot")?;
                walk.parts(if walk.rest.starts_with(b"_") { "_l" } else { "e" })
            }
            [b'n', b'w' | b'a', ..] => {
                walk.skip(2)?.list(Self::expression, "_")?;
                walk.type_name()?;
                walk.parts(if walk.rest.starts_with(b"E") { "E" } else { "ol" })
            }
            [b'g', b's', ..] | [b's', b'P', ..] => walk.nested(2, Self::operation),
            _ => walk.operation(),
        })
    }

    /// An operator's two letters, and its operands.
    fn operation(&mut self) -> Option<()> {
        let (operator, operands) = self.rest.split_first_chunk()?;
        let parts = match operator {
            b"pp" | b"mm" if operands.starts_with(b"_") => "_e",
            b"ps" | b"ng" | b"ad" | b"de" | b"co" | b"nt" | b"pp" | b"mm" | b"aw" | b"te"
            | b"sz" | b"az" | b"nx" | b"sZ" | b"sp" | b"tw" | b"gs" | b"dl" | b"da" => "e",
            b"ti" | b"st" | b"at" => "t",
            b"dc" | b"sc" | b"cc" | b"rc" => "te",
            b"cl" | b"il" => "l",
            b"tl" => "tl",
            b"dt" | b"pt" => "eu",
            b"sP" => "a",
            b"fl" | b"fr" => "oe",
            b"fL" | b"fR" => "oee",
            b"qu" => "eee",
            b"tr" => "",
            [b'a'..=b'z', _] => "ee",
            _ => return None,
        };
        self.skip(2)?.parts(parts)
    }

    fn unresolved_name(&mut self) -> Option<()> {
        let simple = |walk: &mut Self| walk.name_part().and_then(|()| walk.arguments());
        self.nested(2, |walk| {
            if walk.takes("sr") {
                match walk.rest {
                    [b'T' | b'D' | b'S', ..] => simple(walk),
                    _ => {
                        walk.takes("N");
                        walk.list(Self::name_part, "E")
                    }
                }?;
            }
            walk.takes("dn");
            simple(walk)
        })
    }
}
