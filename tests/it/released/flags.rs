//! Every subcommand, flag and argument of the release is still offered.

use super::read;
use crate::command::Folder;

/// A flag or a positional argument, as the help and the stored listing both spell it.
struct Entry {
    /// Such as `-o, --output <FILE>` or `[FILE]...`.
    head: String,
    text: String,
}

impl Entry {
    fn all(help: &str) -> Vec<Self> {
        let mut entries = Vec::<Self>::new();
        for line in help.lines() {
            let text = line.trim_start();
            let indent = line.len() - text.len();
            if (2..=6).contains(&indent) && text.starts_with(['-', '<', '[']) {
                let (head, text) = text.split_once("  ").unwrap_or((text, ""));
                entries.push(Self { head: head.to_owned(), text: text.to_owned() });
            } else if let Some(entry) = entries.last_mut().filter(|_| indent > 6) {
                entry.text += &format!(" {text}");
            }
        }
        entries
    }

    fn is_flag(&self) -> bool {
        self.head.starts_with('-')
    }

    /// What follows the label in a note such as `[default: 0]`.
    fn note(&self, label: &str) -> Option<&str> {
        self.text.split_once(&format!("[{label}: "))?.1.split(']').next()
    }

    fn names(&self) -> Vec<&str> {
        let aliases = self.note("aliases").or(self.note("alias")).unwrap_or_default();
        words(&self.head).chain(words(aliases)).filter(|word| word.starts_with('-')).collect()
    }

    fn needs_value(&self) -> bool {
        words(&self.head).any(|word| word.starts_with('<'))
    }

    fn default(&self) -> Option<&str> {
        self.note("default")?.split(';').next()
    }

    /// Asserts that whatever could be given for `released` can be given for this entry.
    fn assert_offers(&self, released: &Self, place: &str) {
        assert!(released.needs_value() || !self.needs_value(), "{place} now needs a value");
        for (mark, loss) in [("<", "takes no value"), ("...", "takes only one value")] {
            let kept = self.head.contains(mark) || (mark == "<" && !self.is_flag());
            assert!(kept || !released.head.contains(mark), "{place} now {loss}");
        }
        // The generators of `dump` and `bench` are listed in a sentence.
        let values = self.note("possible values").unwrap_or(&self.text);
        for value in words(released.note("possible values").unwrap_or_default()) {
            assert!(words(values).any(|word| word == value), "{place} has lost {value}");
        }
        // A default that is a phrase, such as "one a core", may be reworded.
        if let Some(default) = released.default().filter(|default| !default.contains(' ')) {
            assert_eq!(self.default(), Some(default), "the default of {place}");
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', ',']).filter(|word| !word.is_empty())
}

#[test]
fn every_flag_and_argument_is_still_offered() {
    let folder = Folder::new();
    for section in read("flags.txt").split("\n\n") {
        let command = section.lines().next().unwrap();
        let subcommand = command.strip_prefix("tilesim").unwrap();
        let help = folder.run(&format!("{subcommand} -h")).ok().stdout;
        let usage = help.lines().find(|line| line.starts_with("Usage:")).unwrap();
        assert!(!usage.contains(" -"), "a flag is now required: {usage}");

        let (flags, arguments): (Vec<_>, Vec<_>) =
            Entry::all(&help).into_iter().partition(Entry::is_flag);
        let mut arguments = arguments.iter();
        for released in Entry::all(section) {
            for name in released.names() {
                let place = format!("`{command} {name}`");
                let flag = flags.iter().find(|flag| flag.names().contains(&name));
                flag.unwrap_or_else(|| panic!("{place} is gone")).assert_offers(&released, &place);
            }
            if !released.is_flag() {
                let place = format!("`{command} {}`", released.head);
                let argument = arguments.next().unwrap_or_else(|| panic!("{place} is gone"));
                argument.assert_offers(&released, &place);
            }
        }
        assert!(!arguments.any(Entry::needs_value), "`{command}` needs another argument");
    }
    folder.run("help run").ok();
}
