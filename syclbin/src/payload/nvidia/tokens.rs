//! The tokens of PTX.

/// Words, strings, single marks, and whole blocks in braces. Comments are dropped.
pub(super) struct Tokens<'data>(pub(super) &'data [u8]);

impl<'data> Iterator for Tokens<'data> {
    type Item = &'data [u8];

    fn next(&mut self) -> Option<&'data [u8]> {
        loop {
            let rest = self.0.trim_ascii_start();
            let length = match rest.split_first()? {
                (b'{', _) => block_length(rest).unwrap_or(rest.len()),
                (b'/' | b'"', _) => comment_or_string_length(rest),
                (first, more) if *first == b'.' || is_word(first) => {
                    1 + more.iter().take_while(|byte| is_word(byte)).count()
                }
                _ => 1,
            };
            let token;
            (token, self.0) = rest.split_at(length);
            if !matches!(token, [b'/', _, ..]) {
                return Some(token);
            }
        }
    }
}

pub(super) fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_$%".contains(byte)
}

fn comment_or_string_length(text: &[u8]) -> usize {
    let end = match text {
        [b'/', b'/', ..] => memchr::memchr(b'\n', text),
        [b'/', b'*', rest @ ..] => memchr::memmem::find(rest, b"*/").map(|end| end + 4),
        [b'"', rest @ ..] => memchr::memchr2(b'"', b'\n', rest).map(|end| end + 2),
        _ => Some(1),
    };
    end.unwrap_or(text.len())
}

/// The length of the block that `text` starts with, if it is closed.
fn block_length(text: &[u8]) -> Option<usize> {
    let (mut depth, mut length) = (1_usize, 1);
    while depth > 0 {
        length +=
            text[length..].iter().position(|byte| matches!(byte, b'{' | b'}' | b'/' | b'"'))?;
        depth = depth + usize::from(text[length] == b'{') - usize::from(text[length] == b'}');
        length += comment_or_string_length(&text[length..]);
    }
    Some(length)
}
