//! The lines of an options file, and of those that it imports.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::Source;
use crate::remarks::Remarks;

/// The options may import so many files in all, which also ends any circle.
const MAX_IMPORTS: usize = 32;
const MAX_LINES: usize = 100_000;

/// Of the lines that start with one word, the last counts.
#[derive(Debug, Default)]
pub(super) struct Options {
    /// The words that follow each first word.
    pub(super) lines: IndexMap<String, Vec<String>>,
    /// The words that follow `NAME =`.
    pub(super) ties: IndexMap<String, Vec<String>>,
    imports: usize,
}

/// Splits a text into lines of words, without comments. A lone `{` continues a line until its `}`.
fn statements(text: &str) -> Vec<Vec<&str>> {
    let mut statements = Vec::<Vec<&str>>::new();
    let mut open = 0usize;
    for line in text.lines().filter(|line| !line.starts_with('*')) {
        let mut words = Vec::new();
        let is_continued = open > 0;
        for word in line.split('#').next().unwrap_or(line).split_whitespace() {
            match word {
                "{" => open += 1,
                "}" => open = open.saturating_sub(1),
                word => words.push(word),
            }
        }
        match statements.last_mut() {
            Some(last) if is_continued => last.extend(words),
            _ => statements.push(words),
        }
    }
    statements
}

/// Whether a text has a line that only AmpGen's options have.
pub(crate) fn is_options(text: &str) -> bool {
    let is_decay =
        |word: &str| word.starts_with(char::is_alphabetic) && word.contains('{') && word.ends_with('}');
    let is_telling = |line: &str| {
        let mut words = line.split_whitespace();
        words.next().is_some_and(|first| ["EventType", "Import"].contains(&first) || is_decay(first))
            && words.next().is_some()
    };
    text.lines().any(is_telling)
}

impl Options {
    pub(super) fn read(source: &Source<'_>, remarks: &mut Remarks) -> Result<Self, String> {
        let mut options = Self::default();
        options.add(source.text, source, remarks)?;
        Ok(options)
    }

    fn add(&mut self, text: &str, source: &Source<'_>, remarks: &mut Remarks) -> Result<(), String> {
        let owned = |words: &[&str]| words.iter().map(|word| word.trim_matches('"').to_owned()).collect();
        for words in statements(text) {
            match &words[..] {
                [] => {}
                ["Import", named, ..] => self.import(named.trim_matches('"'), source, remarks)?,
                [name, "=", rest @ ..] => _ = self.ties.insert((*name).into(), owned(rest)),
                [first, rest @ ..] => _ = self.lines.insert((*first).into(), owned(rest)),
            }
            if self.lines.len() + self.ties.len() > MAX_LINES {
                return Err(format!("the options have more than {MAX_LINES} lines, which is the limit"));
            }
        }
        Ok(())
    }

    fn import(&mut self, named: &str, source: &Source<'_>, remarks: &mut Remarks) -> Result<(), String> {
        self.imports += 1;
        if self.imports > MAX_IMPORTS {
            return Err(format!(
                "`Import {named}` is one of more than {MAX_IMPORTS} imports; check that the files do not import each other"
            ));
        }
        let below_root = ["$AMPGENROOT/", "${AMPGENROOT}/"].iter().find_map(|root| named.strip_prefix(root));
        let path: PathBuf = match below_root.zip(source.options.ampgen_root.as_ref()) {
            Some((below, root)) => root.join(below),
            None => source.locate(Path::new(below_root.unwrap_or(named))),
        };
        match (source.read)(&path) {
            Ok(text) => self.add(&text, source, remarks),
            Err(_) if below_root == Some("options/kMatrix.opt") => {
                remarks.note(format!("`{named}` was not found, so the ππ K-matrix has the constants that AmpGen is released with"));
                Ok(())
            }
            Err(fault) => {
                Err(format!("`Import {named}`: {fault}{}", below_root.map_or("", |_| ", and set AMPGENROOT")))
            }
        }
    }

    pub(super) fn words(&self, key: &str) -> &[String] {
        self.lines.get(key).map_or(&[], Vec::as_slice)
    }

    pub(super) fn word(&self, key: &str) -> Option<&str> {
        self.words(key).first().map(String::as_str)
    }

    /// Lists the decays that have a coupling. Ties to its two parts are enough.
    pub(super) fn decays(&self) -> indexmap::IndexSet<&str> {
        let keys = self.lines.keys().chain(self.ties.keys());
        keys.map(|key| key.strip_suffix("_Re").unwrap_or(key)).filter(|key| key.ends_with('}')).collect()
    }
}
