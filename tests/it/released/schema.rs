//! Today's schema allows every op, key and value that the released one did.
//!
//! The two are compared by structure, so definitions may be renamed and keys may gain forms.

use serde_json::{Value, json};

use super::read;
use crate::command::Folder;

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The constraints of both schemas.
fn merge(mut base: Value, more: &Value) -> Value {
    for (key, value) in more.as_object().into_iter().flatten() {
        base[key] = match (key.as_str(), base[key].take()) {
            ("required", old) => [list(&old), list(value)].concat().into(),
            (_, old @ Value::Object(_)) => merge(old, value),
            _ => value.clone(),
        };
    }
    base
}

/// The alternatives that `schema` allows: one for each type, enum value and op.
pub fn forms(root: &Value, schema: &Value) -> Vec<Value> {
    let mut rest = schema.as_object().cloned().unwrap_or_default();
    let choices: Vec<Value> = if let Some(Value::String(path)) = rest.remove("$ref") {
        vec![root.pointer(&path[1..]).unwrap().clone()]
    } else if let Some(choices) = rest.remove("anyOf").or_else(|| rest.remove("oneOf")) {
        list(&choices).to_vec()
    } else if let Some(values) = rest.remove("enum") {
        list(&values).iter().map(|value| json!({"const": value})).collect()
    } else if let Value::Array(types) = &schema["type"] {
        rest.remove("type");
        types.iter().map(|name| json!({"type": name})).collect()
    } else if let Some(rules) = rest.remove("allOf") {
        // A step lists its ops, and has an `if` and a `then` for each.
        let ops = rest.remove("properties").unwrap_or_default();
        let step = |op: Value| {
            let applies = |rule: &&Value| {
                let ops = forms(root, &rule["if"]["properties"]["op"]);
                ops.iter().any(|named| named["const"] == op["const"])
            };
            let keys = list(&rules).iter().filter(applies).map(|rule| &rule["then"]);
            let mut step = keys.fold(json!({"properties": ops}), merge);
            step["properties"]["op"] = op;
            step
        };
        forms(root, &ops["op"]).into_iter().map(step).collect()
    } else {
        return vec![if schema == false { json!({"type": "nothing"}) } else { rest.into() }];
    };
    let choices = choices.iter().flat_map(|choice| forms(root, choice));
    choices.flat_map(|form| forms(root, &merge(rest.clone().into(), &form))).collect()
}

/// Whether two forms are for the same kind of value, or the same op.
fn same_kind(old: &Value, new: &Value) -> bool {
    let old_type = if old["const"].is_string() { &json!("string") } else { &old["type"] };
    let typed = new["type"].is_null()
        || new["type"] == *old_type
        || (old_type == "integer" && new["type"] == "number");
    typed
        && (new["const"].is_null() || new["const"] == old["const"])
        && new["properties"]["op"]["const"] == old["properties"]["op"]["const"]
}

struct Comparison<'a> {
    old: &'a Value,
    new: &'a Value,
    /// The pairs being compared, since steps hold steps.
    open: Vec<(Value, Value)>,
}

impl Comparison<'_> {
    /// What `old` allows and `new` does not.
    fn losses(&mut self, path: &str, old: &Value, new: &Value) -> Vec<String> {
        let pair = (old.clone(), new.clone());
        if self.open.contains(&pair) {
            return Vec::new();
        }
        self.open.push(pair);
        let offered = forms(self.new, new);
        let mut losses = Vec::new();
        for old in forms(self.old, old) {
            let names = [&old["properties"]["op"]["const"], &old["const"], &old["type"]];
            let name = names.into_iter().find_map(Value::as_str).unwrap_or("any value");
            let path = format!("{path}({name})");
            let candidates = offered.iter().filter(|new| same_kind(&old, new));
            let nearest = candidates.map(|new| self.within(&path, &old, new)).min_by_key(Vec::len);
            losses.extend(nearest.unwrap_or_else(|| vec![format!("{path} is gone")]));
        }
        self.open.pop();
        losses
    }

    /// The losses among the keys and items of one form.
    fn within(&mut self, path: &str, old: &Value, new: &Value) -> Vec<String> {
        let required = list(&new["required"]).iter();
        let added = required.filter(|key| !list(&old["required"]).contains(key));
        let mut losses: Vec<_> = added.map(|key| format!("{path} now requires {key}")).collect();
        for group in ["properties", "patternProperties"] {
            for (key, old) in old[group].as_object().into_iter().flatten() {
                match new[group].get(key) {
                    Some(new) => losses.extend(self.losses(&format!("{path}.{key}"), old, new)),
                    None => losses.push(format!("{path}.{key} is gone")),
                }
            }
        }
        for each in ["items", "additionalProperties"] {
            if old.get(each).is_some_and(|old| old != false) && new.get(each).is_some() {
                losses.extend(self.losses(&format!("{path}.*"), &old[each], &new[each]));
            }
        }
        losses
    }
}

fn losses(old: &Value, new: &Value) -> Vec<String> {
    Comparison { old, new, open: Vec::new() }.losses("program", old, new)
}

fn released() -> Value {
    serde_json::from_str(&read("schema.json")).unwrap()
}

#[test]
fn every_op_key_and_value_is_still_allowed() {
    let losses = losses(&released(), &Folder::new().run("schema").ok().json());
    assert!(losses.is_empty(), "{losses:#?}");
}

#[test]
fn the_comparison_allows_additions_and_finds_losses() {
    let old = released();
    let edited = |from: &str, to: &str| {
        let text = old.to_string();
        assert!(text.contains(from), "{from}");
        losses(&old, &serde_json::from_str(&text.replace(from, to)).unwrap())
    };
    let more_forms = r#""count":{"anyOf":[{"type":"integer"},{"type":"object","required":["x"]}],"#;
    for (from, to) in [
        ("Declaration", "TensorKeys"),
        (r#""bow","#, r#""bow","new","#),
        (r#""count":{"type":"integer","#, more_forms),
    ] {
        assert_eq!(edited(from, to), [""; 0], "{to}");
    }
    for (from, to, loss) in [
        (r#""log1p","#, "", "(log1p) is gone"),
        (r#""bow","#, "", "(bow) is gone"),
        ("min_per_tile", "least", "min_per_tile is gone"),
        (r#"["condition","then"]"#, r#"["condition","then","else"]"#, "now requires \"else\""),
    ] {
        let losses = edited(from, to);
        assert!(losses.iter().any(|found| found.ends_with(loss)), "{loss}: {losses:?}");
    }
}
