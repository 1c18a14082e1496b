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
    let scored = known.into_iter().map(|name| (name, likeness(name)));
    let best = scored.min_by(|(_, a), (_, b)| b.total_cmp(a));
    best.map(|(name, _)| format!("; did you mean `{name}`?")).unwrap_or_default()
}
