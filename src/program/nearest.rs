//! Advice for a mistyped name.

/// "; did you mean `x`?" for the known name most like `unknown`, or nothing if there is none.
pub fn nearest<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let unknown: String = unknown.chars().take(64).collect::<String>().to_lowercase();
    let likeness = |name: &str| {
        // `uniform` should find `poprand.uniform`.
        let forms = [name, name.rsplit(['.', ':']).next().unwrap_or(name)];
        forms
            .map(|form| strsim::jaro_winkler(&unknown, &form.to_lowercase()))
            .into_iter()
            .fold(0.0, f64::max)
    };
    let best = known.into_iter().min_by(|a, b| likeness(b).total_cmp(&likeness(a)));
    best.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}
