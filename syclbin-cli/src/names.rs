//! Kernels' names: shortening them for a screen, and the patterns by which users pick them.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt::{self, Display};
use std::str::FromStr;

use syclbin::names::display_name;

use crate::text;

/// With fewer columns than this, a tag would leave too little of the name.
const NARROWEST_TAGGED: usize = 24;
/// No line has room for more of the places where a name differs from others.
const MOST_DIFFERENCES: usize = 24;

/// Stands for a kernel whose name is not shown whole. It is the same in every run.
pub(crate) fn tag(symbol: &str) -> String {
    format!("@{:08x}", crc32fast::hash(symbol.as_bytes()))
}

/// Fits each name in `width` columns. A longer one keeps its own name, the words in which it
/// differs from the others, and the tag of its symbol, if it has one.
pub(crate) fn shorten(names: &[(&str, Option<&str>)], width: usize) -> Vec<String> {
    let differences = differences(&Vec::from_iter(names.iter().map(|(name, _)| *name)));
    let shorten = |(&(name, symbol), differences): (&(&str, Option<&str>), Vec<usize>)| {
        if name.chars().nth(width).is_none() {
            return name.to_owned();
        }
        match symbol.filter(|_| width >= NARROWEST_TAGGED).map(tag) {
            Some(tag) => format!("{} {tag}", outline(name, &differences, width - tag.len() - 1)),
            None => text::clip(name, width),
        }
    };
    names.iter().zip(differences).map(shorten).collect()
}

/// The display names of `symbols`, [shortened](shorten).
pub(crate) fn shorten_symbols(symbols: &[&str], width: usize) -> Vec<String> {
    let names = Vec::from_iter(symbols.iter().map(|symbol| display_name(symbol)));
    let named = names.iter().zip(symbols).map(|(name, &symbol)| (&**name, Some(symbol)));
    shorten(&Vec::from_iter(named), width)
}

/// For each name, the offsets at which it parts from some other, ascending.
fn differences(names: &[&str]) -> Vec<Vec<usize>> {
    let mut order = Vec::from_iter(0..names.len());
    order.sort_unstable_by_key(|&position| names[position]);
    let mut differences = vec![Vec::new(); names.len()];
    for _ in ["forwards", "backwards"] {
        // In sorted order, what a name shares with an earlier one is the least that the
        // neighbours between them share.
        let mut partings: Vec<usize> = Vec::new();
        for pair in order.windows(2) {
            let (earlier, name) = (names[pair[0]], names[pair[1]]);
            if earlier != name {
                let shared = earlier.bytes().zip(name.bytes()).take_while(|(a, b)| a == b).count();
                partings.truncate(partings.partition_point(|&offset| offset < shared));
                partings.push(shared);
            }
            differences[pair[1]].extend(partings.iter().take(MOST_DIFFERENCES));
        }
        order.reverse();
    }
    differences.iter_mut().for_each(|offsets| offsets.sort_unstable());
    differences
}

/// `Gemm<…half…128…`: what precedes the brackets, and the words at the `differences`.
fn outline(name: &str, differences: &[usize], width: usize) -> String {
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | ':' | '#' | '-');
    let opening = name
        .match_indices(['<', '('])
        .map(|(at, _)| at)
        .find(|&at| !name[at..].starts_with("(anonymous"));
    let Some(opening) = opening else { return text::clip(name, width) };
    let (mut words, mut end) = (Vec::new(), opening);
    for offset in differences.iter().map(|&offset| name.floor_char_boundary(offset)) {
        if offset > end {
            let from_word = &name[name[..offset].trim_end_matches(is_word).len()..];
            let from_word = from_word.trim_start_matches(|c| !is_word(c));
            let after = from_word.trim_start_matches(is_word);
            words.extend(from_word[..from_word.len() - after.len()].rsplit("::").next());
            end = name.len() - after.len();
        }
    }
    words.retain(|word| !word.is_empty());
    let tail_of = |words: &[&str]| match words {
        [] => name[opening + 1..].to_owned(),
        words => format!("…{}…", words.join("…")),
    };
    let length = |text: &str| text.chars().count();
    let room = width.saturating_sub(length(&tail_of(&words)) + 1).max(width / 2);
    let own = name[..opening].rsplit("::").next().unwrap_or_default();
    let head =
        if opening <= room { Cow::from(&name[..opening]) } else { text::clip(own, room).into() };
    // Whole words go before any is cut.
    let room = width.saturating_sub(length(&head) + 1);
    while words.len() > 1 && length(&tail_of(&words)) > room {
        words.pop();
    }
    let tail = text::clip(&tail_of(&words), room);
    format!("{head}{}{tail}", &name[opening..=opening])
}

/// Part of a kernel's name or symbol, in any case, where `*` stands for anything. One that ends in
/// a [`tag`] means the kernel with that tag.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    text: String,
    lower_case: String,
    tag: Option<u32>,
}

impl FromStr for Pattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim().is_empty() {
            return Err("an empty pattern would match every kernel; `*` does that");
        }
        let digits = text.rsplit_once('@').map(|(_, digits)| digits).filter(|it| it.len() == 8);
        let tag = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
        Ok(Self { text: text.to_owned(), lower_case: text.to_lowercase(), tag })
    }
}

impl Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", text::clip(&self.text, 120))
    }
}

impl Pattern {
    pub(crate) fn matches(&self, symbol: &str) -> bool {
        matching(std::slice::from_ref(self), symbol).next().is_some()
    }

    /// Whether it matches by text, and not by a tag.
    pub(crate) fn is_text(&self) -> bool {
        self.tag.is_none()
    }

    fn is_in(&self, lower_case_name: &str) -> bool {
        let mut pieces = self.lower_case.split('*');
        pieces.try_fold(lower_case_name, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
    }
}

/// The positions of the patterns that match a kernel. It is demangled at most once.
pub(crate) fn matching(patterns: &[Pattern], symbol: &str) -> impl Iterator<Item = usize> {
    let (lower_case, name) = (OnceCell::new(), OnceCell::new());
    (0..patterns.len()).filter(move |&position| match &patterns[position] {
        Pattern { tag: Some(tag), .. } => *tag == crc32fast::hash(symbol.as_bytes()),
        pattern => {
            pattern.is_in(lower_case.get_or_init(|| symbol.to_lowercase()))
                || pattern.is_in(name.get_or_init(|| display_name(symbol).to_lowercase()))
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shortened_name_keeps_the_words_that_tell_it_apart() {
        let same = "lib::Shape<1, 2>, ".repeat(50);
        let name = |(kind, tile)| {
            format!("lib::detail::Gemm<{same}{kind}, {same}Tile<{tile}>, {same}int>")
        };
        let names = [("lib::half", 64), ("lib::half", 128), ("float", 64)].map(name);
        let short = shorten(&names.each_ref().map(|name| (&**name, Some("k"))), 32);
        let wanted = ["Gemm<…half…64…", "Gemm<…half…128…", "Gemm<…float…"];
        assert_eq!(short, wanted.map(|outline| format!("{outline} {}", tag("k"))));
    }

    #[test]
    fn no_name_passes_its_width() {
        let names = [
            "é".repeat(90),
            format!("a<{}>", "é, ".repeat(40)),
            format!("a<{}è>", "é, ".repeat(30)),
            format!("{}(", "n".repeat(80)),
        ];
        for width in 0..100 {
            let short = shorten(&names.each_ref().map(|name| (&**name, Some("k"))), width);
            assert!(short.iter().all(|name| name.chars().count() <= width.max(1)), "{short:?}");
        }
    }

    #[test]
    fn a_shortened_name_is_a_pattern_for_its_kernel_alone() {
        let symbols = ["a", "b"].map(|middle| format!("{0}{middle}{0}", "x".repeat(100)));
        let short = shorten_symbols(&symbols.each_ref().map(String::as_str), 40);
        let pattern: Pattern = short[1].parse().unwrap();
        assert_eq!(symbols.map(|symbol| pattern.matches(&symbol)), [false, true]);
    }
}
