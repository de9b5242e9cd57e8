//! The lines of an options file, and of those that it imports.

use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};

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

/// Splits a line into its words, without its comment. Quotes keep spaces and `#` in a word.
fn words_of(line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for (index, part) in line.split('"').enumerate() {
        if index % 2 == 1 {
            words.push(part);
            continue;
        }
        let before_comment = part.split('#').next().unwrap_or(part);
        words.extend(before_comment.split_whitespace());
        if before_comment != part {
            break;
        }
    }
    words
}

/// Splits a text into lines of words. A lone `{` continues a line until its `}`.
fn statements(text: &str) -> Result<Vec<Vec<&str>>, String> {
    let mut statements = Vec::<Vec<&str>>::new();
    let mut open = Vec::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.starts_with('*')) {
        let mut words = Vec::new();
        let is_continued = !open.is_empty();
        for word in words_of(line) {
            match word {
                "{" => open.push(number),
                "}" => _ = open.pop(),
                word => words.push(word),
            }
        }
        match statements.last_mut() {
            Some(last) if is_continued => last.extend(words),
            _ => statements.push(words),
        }
    }
    match open.first() {
        Some(number) => {
            Err(format!("line {number}: this `{{` is never closed; add its `}}`, with a space before it"))
        }
        None => Ok(statements),
    }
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
        options.add(statements(source.text)?, source, remarks)?;
        Ok(options)
    }

    fn add(
        &mut self,
        statements: Vec<Vec<&str>>,
        source: &Source<'_>,
        remarks: &mut Remarks,
    ) -> Result<(), String> {
        let owned = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect();
        for words in statements {
            match &words[..] {
                [] => {}
                ["Import", named, ..] => self.import(named, source, remarks)?,
                [name, "=", rest @ ..] => {
                    self.lines.swap_remove(*name);
                    self.ties.insert((*name).into(), owned(rest));
                }
                [first, rest @ ..] => {
                    self.ties.swap_remove(*first);
                    self.lines.insert((*first).into(), owned(rest));
                }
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
        let below_root = below_root.map(|below| below.trim_start_matches('/'));
        let path: PathBuf = match below_root.zip(source.options.ampgen_root.as_ref()) {
            Some((below, root)) => root.join(below),
            None => source.locate(Path::new(below_root.unwrap_or(named))),
        };
        match (source.read)(&path) {
            Ok(text) => {
                let statements = statements(&text).map_err(|fault| format!("{}, {fault}", path.display()))?;
                self.add(statements, source, remarks)
            }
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

    /// Lists the decays that have a coupling, and what may be a damaged one. Ties to its two parts are enough.
    pub(super) fn decays(&self) -> IndexSet<&str> {
        let keys = self.lines.keys().chain(self.ties.keys()).filter(|key| key.contains(['{', '}']));
        keys.map(|key| key.strip_suffix("_Re").or(key.strip_suffix("_Im")).unwrap_or(key)).collect()
    }
}
