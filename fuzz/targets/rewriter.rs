//! The rewriter of C++ takes any bytes, moves no line, and leaves paired brackets paired.
#![no_main]

#[path = "../../src/cpp/compile/rewrite/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the library uses the rest")]
mod rewrite;

/// All that the rewriter needs of the library's module of this name.
mod system {
    pub fn os_string(bytes: Vec<u8>) -> std::ffi::OsString {
        std::os::unix::ffi::OsStringExt::from_vec(bytes)
    }
}

use rewrite::{Choices, Language, Long, Repair, Screen, Source};

/// Whether each bracket is closed by one of its kind.
fn is_paired(source: &Source<'_>) -> bool {
    source.indices().all(|index| match source.at(index) {
        open @ ("(" | "[" | "{") => source.closing(index).is_some_and(|close| {
            matches!([open, source.at(close)], ["(", ")"] | ["[", "]"] | ["{", "}"])
        }),
        ")" | "]" | "}" => source.opening(index).is_some(),
        _ => true,
    })
}

/// Whether there is nothing that a preprocessor would not leave, such as a literal with no end.
fn is_preprocessed(text: &[u8], source: &Source<'_>) -> bool {
    let is_whole = |token: &str| {
        let quote = token.chars().find(|c| matches!(c, '"' | '\''));
        let is_number = token.starts_with(|first: char| first.is_ascii_digit());
        quote.is_none_or(|quote| is_number || token.len() > 1 && token.ends_with(quote))
            && !token.contains(['\\', '\n'])
    };
    str::from_utf8(text).is_ok() && source.indices().all(|index| is_whole(source.at(index)))
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [bits, text @ ..] = data else { return };
    let is_set = |bit: u8| bits >> bit & 1 == 1;
    let text = [b"# 1 \"/a.cpp\"\n", text, b"\n"].concat();
    // A survey of a file in which every place needs repair would give these lines.
    let lines = (0..300).filter(|line| is_set(*line as u8 % 3)).map(|line| 100_000_000 + line);
    let choices = Choices {
        language: [Language::C, Language::CAsCpp, Language::Cpp, Language::Cpp]
            [usize::from(bits >> 6)],
        is_clang: is_set(3),
        long: if is_set(4) { Long::Int } else { Long::Distinct },
        repairs: lines.filter_map(Repair::of_survey_line).collect(),
        survey: !is_set(5),
        ..Choices::default()
    };
    let mut source = Source::new(&text, false);
    let was_sound = is_preprocessed(&text, &source) && is_paired(&source);
    let screen = Screen {
        refusal: |text| text.strip_prefix("f8").map(str::to_owned),
        macros: |text| text.strip_prefix(".macro").map(str::to_owned).into_iter().collect(),
    };
    let rewritten = rewrite::rewrite(&mut source, &choices, screen);
    let rendered = source.render();

    let breaks = |text: &[u8]| text.iter().filter(|&&byte| byte == b'\n').count();
    assert!(choices.survey || breaks(&rendered) == breaks(&text));
    assert!(!was_sound || is_paired(&Source::new(&rendered, false)));
    let declares = |name| source.has(source.indices(), &[name]);
    assert!(!rewritten.has_classes || ["class", "struct", "union"].into_iter().any(declares));
});
