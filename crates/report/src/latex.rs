//! The small part of LaTeX mathematics that the names of decays need.

use std::iter::Peekable;
use std::str::Chars;

use crate::text::{ScriptLevel, Style, Text};

const MAX_DEPTH: usize = 16;

const GREEK: [(&str, &str); 31] = [
    ("alpha", "α"),
    ("beta", "β"),
    ("gamma", "γ"),
    ("delta", "δ"),
    ("epsilon", "ε"),
    ("zeta", "ζ"),
    ("eta", "η"),
    ("theta", "θ"),
    ("kappa", "κ"),
    ("lambda", "λ"),
    ("mu", "μ"),
    ("nu", "ν"),
    ("xi", "ξ"),
    ("pi", "π"),
    ("rho", "ρ"),
    ("sigma", "σ"),
    ("tau", "τ"),
    ("phi", "ϕ"),
    ("varphi", "φ"),
    ("chi", "χ"),
    ("psi", "ψ"),
    ("omega", "ω"),
    ("Gamma", "Γ"),
    ("Delta", "Δ"),
    ("Lambda", "Λ"),
    ("Xi", "Ξ"),
    ("Sigma", "Σ"),
    ("Upsilon", "Υ"),
    ("Phi", "Φ"),
    ("Omega", "Ω"),
    ("ell", "ℓ"),
];

pub(crate) fn greek(name: &str) -> Option<&'static str> {
    GREEK.iter().find(|(spelling, _)| *spelling == name).map(|(_, letter)| *letter)
}

/// Plain text as LaTeX that prints it, with no package.
fn verbatim(text: &str) -> String {
    let spelled = |character: char| match character {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{character}"),
        '\\' => r"\textbackslash{}".into(),
        '^' => r"\textasciicircum{}".into(),
        '~' => r"\textasciitilde{}".into(),
        '<' => r"\textless{}".into(),
        '>' => r"\textgreater{}".into(),
        '|' => r"\textbar{}".into(),
        '−' => r"\ensuremath{-}".into(),
        '′' => r"\ensuremath{'}".into(),
        '…' => r"\ldots{}".into(),
        '`' => String::new(),
        '²' => r"\textsuperscript{2}".into(),
        '±' => r"\ensuremath{\pm}".into(),
        '∓' => r"\ensuremath{\mp}".into(),
        '×' => r"\ensuremath{\times}".into(),
        '→' => r"\ensuremath{\to}".into(),
        character if character.is_control() => " ".into(),
        character => GREEK
            .iter()
            .find(|(_, letter)| letter.starts_with(character))
            .map_or(character.into(), |(name, _)| format!("\\ensuremath{{\\{name}}}")),
    };
    text.chars().map(spelled).collect::<String>().replace("--", "-{}-")
}

impl Text {
    /// Writes the text for LaTeX's text mode.
    pub(crate) fn to_latex(&self) -> String {
        let span = |(text, style): &(String, Style)| {
            let commands = [
                (style.italic, r"\textit{", "}"),
                (style.bar, r"\ensuremath{\overline{\mbox{", "}}}"),
                (style.level == ScriptLevel::Sub, r"\textsubscript{", "}"),
                (style.level == ScriptLevel::Super, r"\textsuperscript{", "}"),
            ];
            commands
                .iter()
                .filter(|(wanted, ..)| *wanted)
                .fold(verbatim(text), |inner, (_, open, close)| format!("{open}{inner}{close}"))
        };
        // A superscript stands above a subscript of one character, not after it.
        let is_stacked = |index: usize| {
            let (text, style) = &self.0[index];
            let next = self.0.get(index + 1).map(|(_, next)| next.level);
            style.level == ScriptLevel::Sub && text.chars().count() == 1 && next == Some(ScriptLevel::Super)
        };
        let placed = |(index, latex): (usize, String)| {
            if is_stacked(index) { format!("\\mbox{{}}\\rlap{{{latex}}}") } else { latex }
        };
        self.0.iter().map(span).enumerate().map(placed).collect()
    }
}

struct LatexReader<'a> {
    source: Peekable<Chars<'a>>,
    text: Text,
}

impl LatexReader<'_> {
    /// Reads to the closing brace. `style.italic` says whether letters are.
    fn group(&mut self, mut style: Style, depth: usize) {
        while self.source.next_if_eq(&'}').is_none() && self.source.peek().is_some() {
            self.atom(&mut style, depth);
        }
    }

    fn argument(&mut self, mut style: Style, depth: usize) {
        while self.source.next_if_eq(&' ').is_some() {}
        if depth < MAX_DEPTH {
            self.atom(&mut style, depth + 1);
        }
    }

    fn atom(&mut self, style: &mut Style, depth: usize) {
        let upright = Style { italic: false, ..*style };
        match self.source.next() {
            None | Some('$' | '}') => {}
            Some('{') if depth < MAX_DEPTH => self.group(*style, depth + 1),
            Some('^') => self.argument(Style { level: ScriptLevel::Super, ..*style }, depth),
            Some('_') => self.argument(Style { level: ScriptLevel::Sub, ..*style }, depth),
            Some('\\') => self.command(style, depth),
            Some('~') => self.text.push(" ", upright),
            Some('-') if style.italic => self.text.push("−", upright),
            Some('\'') => self.text.push("′", upright),
            // The glyph is raised already.
            Some('*') => self.text.push("*", Style { level: ScriptLevel::Base, ..upright }),
            Some(character) => self.text.push(
                character.encode_utf8(&mut [0; 4]),
                if character.is_alphabetic() { *style } else { upright },
            ),
        }
    }

    fn command(&mut self, style: &mut Style, depth: usize) {
        let mut name: String =
            std::iter::from_fn(|| self.source.next_if(char::is_ascii_alphabetic)).collect();
        if name.is_empty() {
            name.extend(self.source.next());
        }
        let upright = Style { italic: false, ..*style };
        match name.as_str() {
            "bar" | "overline" => self.argument(Style { bar: true, ..*style }, depth),
            "mathrm" | "text" | "textrm" | "operatorname" => self.argument(upright, depth),
            "mathit" | "mathcal" => self.argument(Style { italic: true, ..*style }, depth),
            "rm" => *style = upright,
            "to" | "rightarrow" => self.text.push("→", upright),
            "pm" => self.text.push("±", upright),
            "mp" => self.text.push("∓", upright),
            "times" => self.text.push("×", upright),
            "prime" => self.text.push("′", Style::UPRIGHT),
            "ast" | "star" => self.text.push("*", Style::UPRIGHT),
            "," | ";" | " " | "quad" => self.text.push(" ", upright),
            "left" | "right" | "!" => {}
            other => self
                .text
                .push(greek(other).unwrap_or(other), if greek(other).is_some() { *style } else { upright }),
        }
    }
}

impl Text {
    /// Reads scripts, bars, Greek letters, arrows and upright text. An unknown command is shown by its name.
    pub fn latex(source: &str) -> Self {
        let mut reader = LatexReader { source: source.chars().peekable(), text: Self::default() };
        while reader.source.peek().is_some() {
            reader.group(Style::ITALIC, 0);
        }
        reader.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn latex_and_the_plain_name_agree() {
        assert_eq!(Text::latex(r"$\bar{K}_0^*(1430)^{0}\,\pi^-$"), Text::particles("K0*(1430)bar0 pi-"));
        assert_eq!(Text::latex(r"(\pi\pi)_{\mathrm S}").to_html(), "(<i>ππ</i>)<sub>S</sub>");
    }
}
