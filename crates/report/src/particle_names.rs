//! Typesets the particles in a plain name, such as `K0*(1430)bar0 K+`.

use crate::latex::greek;
use crate::text::{Style, Text};

/// Symbols that are not Greek letters, each with its subscript. Longer spellings come first.
const SYMBOLS: [(&str, &str, &str); 25] = [
    ("J/psi", "J/ψ", ""),
    ("Zcs", "Z", "cs"),
    ("Zc", "Z", "c"),
    ("Lc", "Λ", "c"),
    ("Ds", "D", "s"),
    ("Bs", "B", "s"),
    ("K0S0", "K", "S"),
    ("K0L0", "K", "L"),
    ("KS", "K", "S"),
    ("KL", "K", "L"),
    ("K", "K", ""),
    ("D", "D", ""),
    ("B", "B", ""),
    ("N", "N", ""),
    ("S", "S", ""),
    ("X", "X", ""),
    ("Y", "Y", ""),
    ("Z", "Z", ""),
    ("a", "a", ""),
    ("b", "b", ""),
    ("e", "e", ""),
    ("f", "f", ""),
    ("h", "h", ""),
    ("n", "n", ""),
    ("p", "p", ""),
];
const GREEK: [&str; 17] = [
    "Lambda", "Sigma", "Delta", "Omega", "omega", "sigma", "kappa", "gamma", "rho", "phi", "psi", "eta",
    "chi", "Xi", "pi", "mu", "nu",
];
/// These letters name a particle only together with a mass or a star.
const NEED_MASS: [&str; 5] = ["N", "S", "X", "Y", "Z"];

/// Takes the first of `options` that `rest` starts with.
fn take(rest: &mut &str, options: &[&'static str]) -> &'static str {
    let found = options.iter().find(|option| rest.starts_with(**option)).copied().unwrap_or("");
    *rest = &rest[found.len()..];
    found
}

/// The particle at the start of `text`, and what follows it.
fn particle(text: &str) -> Option<(Text, &str)> {
    let mut rest = text;
    let (symbol, mut subscript) = match greek(take(&mut rest, &GREEK)) {
        Some(letter) => (letter, ""),
        None => SYMBOLS.iter().find_map(|(spelling, symbol, subscript)| {
            rest = rest.strip_prefix(spelling)?;
            Some((*symbol, *subscript))
        })?,
    };
    if subscript.is_empty() {
        subscript = take(&mut rest, &["_c0", "_c1", "_c2", "_cs", "_c"]).trim_start_matches('_');
    }
    if subscript.is_empty() {
        // AmpGen puts a subscript in brackets.
        subscript =
            take(&mut rest, &["(0)", "(1)", "(2)", "(3)", "(4)", "(s)", "(c)"]).trim_matches(['(', ')']);
    }
    // A 0 is a spin in f0 and K0*, but a charge in K0 and rho0.
    let needs_spin = ["a", "b", "f", "h"].contains(&symbol);
    if subscript.is_empty() && (needs_spin || !rest.starts_with('0') || rest[1..].starts_with(['*', '('])) {
        subscript = take(&mut rest, &["0", "1", "2", "3", "4"]);
    }
    let mark = take(&mut rest, &["*", "'"]);
    let digits = rest
        .strip_prefix('(')
        .and_then(|inner| inner.split_once(')'))
        .filter(|(mass, _)| mass.trim_end_matches(['S', 'P']).parse::<u16>().is_ok());
    let mass = digits.map_or("", |(mass, _)| &rest[..mass.len() + 2]);
    rest = &rest[mass.len()..];
    let mut bar = take(&mut rest, &["bar"]);
    let is_hyphen = rest.strip_prefix('-').is_some_and(|after| {
        after.starts_with('>')
            || after.starts_with(char::is_alphabetic) && take(&mut { after }, &["pi", "K"]).is_empty()
    });
    let charge = if is_hyphen { "" } else { take(&mut rest, &["++", "+", "-", "0"]) };
    if bar.is_empty() {
        bar = take(&mut rest, &["bar"]);
    }
    let charge =
        if charge.is_empty() && symbol == "K" && ["S", "L"].contains(&subscript) { "0" } else { charge };
    let is_word = needs_spin && subscript.is_empty()
        || NEED_MASS.contains(&symbol) && [subscript, mark, mass].iter().all(|part| part.is_empty());
    let typeset = Text::default()
        .with(symbol, Style { bar: !bar.is_empty(), ..Style::ITALIC })
        .with(subscript, Style { italic: subscript.starts_with(char::is_alphabetic), ..Style::SUB })
        .with(&mark.replace('\'', "′"), Style::UPRIGHT)
        .with(mass, Style::UPRIGHT)
        .with(&charge.replace('-', "−"), Style::SUPER);
    (!is_word).then_some((typeset, rest))
}

/// Particles written without spaces, if they make up the whole word at the start of `text`.
fn word_of_particles(text: &str) -> Option<(Text, &str)> {
    let (mut typeset, mut rest) = particle(text)?;
    while rest.starts_with(char::is_alphanumeric) {
        // The end of a label such as `pip` is no proton.
        if matches!(rest.split(|character: char| !character.is_alphabetic()).next(), Some("p" | "n")) {
            return None;
        }
        let (next, after) = particle(rest)?;
        typeset = typeset.then(next);
        rest = after;
    }
    Some((typeset, rest))
}

impl Text {
    /// Typesets what it recognises as particles, `_` after a word or a bracket as a subscript, and `->` as an arrow, and leaves the rest.
    pub fn particles(name: &str) -> Self {
        let mut text = Self::default();
        let mut rest = name;
        let mut takes_subscript = false;
        while let Some(first) = rest.chars().next() {
            let word =
                |text: &str| text.find(|character: char| !character.is_alphanumeric()).unwrap_or(text.len());
            if let Some((particles, after)) = word_of_particles(rest) {
                text = text.then(particles);
                rest = after;
                takes_subscript = true;
                continue;
            }
            if let Some(after) = rest.strip_prefix("->") {
                text = text.then("→");
                rest = after;
            } else if let Some(after) =
                rest.strip_prefix('_').filter(|after| takes_subscript && word(after) == 1)
            {
                text = text.with(&after[..1], Style::SUB);
                rest = &after[1..];
            } else {
                let is_wave = rest.starts_with('[') && rest.get(2..3) == Some("]");
                let (plain, after) =
                    rest.split_at(if is_wave { 3 } else { word(rest).max(first.len_utf8()) });
                text = text.then(plain);
                rest = after;
            }
            takes_subscript = first.is_alphanumeric() || first == ')';
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn particles_are_typeset_and_other_words_left_alone() {
        let cases = [
            (
                "K0*(1430)bar0 K+",
                r#"<i><span class="bar">K</span></i><sub>0</sub>*(1430)<sup>0</sup> <i>K</i><sup>+</sup>"#,
            ),
            ("a1->rho0 pi- [D]", "<i>a</i><sub>1</sub>→<i>ρ</i><sup>0</sup> <i>π</i><sup>−</sup> [D]"),
            ("(pipi)_S KS", "(<i>ππ</i>)<sub>S</sub> <i>K</i><sub><i>S</i></sub><sup>0</sup>"),
            (
                "f(2)(1270)0 K0S0",
                "<i>f</i><sub>2</sub>(1270)<sup>0</sup> <i>K</i><sub><i>S</i></sub><sup>0</sup>",
            ),
            ("gamma J/psi", "<i>γ</i> <i>J/ψ</i>"),
            ("Delta(1232)++ K-", "<i>Δ</i>(1232)<sup>++</sup> <i>K</i><sup>−</sup>"),
            ("N(1535) pbar", r#"<i>N</i>(1535) <i><span class="bar">p</span></i>"#),
            ("Lambda_c+ psi(2S)", "<i>Λ</i><sub><i>c</i></sub><sup>+</sup> <i>ψ</i>(2S)"),
            ("NR pip X", "NR pip X"),
            ("<b>x</b> & 50%_y", "&lt;b&gt;x&lt;/b&gt; &amp; 50%_y"),
            ("a Big picture of K-matrix", "a Big picture of <i>K</i>-matrix"),
        ];
        for (name, html) in cases {
            assert_eq!(Text::particles(name).to_html(), html);
        }
    }
}
