//! The schema and the parser against each other. The programs are made from the schema, so every op
//! and key is covered as soon as it is registered.

use serde_json::{Value, json};
use tilesim::{ErrorKind, Program};

use crate::released::schema::{forms, list};

/// What a program needs for the parser to reach every step.
fn base() -> Value {
    json!({"target": {"tiles": 1}, "tensors": {"x": {"dtype": "f32", "shape": [2]}}})
}

/// The refusal, as its kind and text, or nothing.
fn refusal(program: &Value) -> Option<(ErrorKind, String)> {
    let error = Program::parse(&program.to_string(), "/nonexistent").err()?;
    Some((error.kind(), error.to_string()))
}

/// Whether the schema leaves a value so open that it may name something that does not exist.
fn is_open(form: &Value) -> bool {
    form["const"].is_null()
        && (form["type"].is_null() || form["type"] == "string" && form["pattern"].is_null())
}

struct Walk {
    schema: Value,
    /// The objects that have been varied. Steps hold steps, and many keys share a type.
    seen: Vec<Value>,
    faults: Vec<String>,
}

impl Walk {
    /// Values of one form, with as few keys and items as it allows.
    fn samples(&self, form: &Value) -> Vec<Value> {
        let first = |schema: &Value| self.samples(&forms(&self.schema, schema)[0]).remove(0);
        if let Some(value) = form.get("const") {
            return vec![value.clone()];
        }
        match form["type"].as_str() {
            Some("null") => vec![Value::Null],
            Some("boolean") => vec![false.into(), true.into()],
            Some("integer") => vec![form["minimum"].as_i64().unwrap_or(1).max(1).into()],
            Some("number") => vec![0.5.into(), 1.into()],
            Some("string") if form["pattern"].is_null() => vec!["x".into()],
            Some("string") => {
                assert!(form["examples"].is_array(), "a pattern needs examples: {form}");
                list(&form["examples"]).to_vec()
            }
            Some("array") => {
                let len = form["minItems"].as_u64().unwrap_or(0) as usize;
                vec![(0..len).map(|at| first(item_schema(form, at))).collect()]
            }
            Some("object") => {
                let keys = list(&form["required"]).iter().filter_map(Value::as_str);
                vec![keys.map(|key| (key, first(&form["properties"][key]))).collect()]
            }
            _ => vec![1.into()],
        }
    }

    /// Tries each form of the value that `put` places in a program. `path` is that place, as
    /// refusals give it.
    fn vary(&mut self, schema: &Value, path: &str, put: &dyn Fn(Value) -> Value) {
        for form in forms(&self.schema, schema) {
            for sample in self.samples(&form) {
                let program = put(sample.clone());
                let refused = refusal(&program);
                // What is well formed may still be refused for its meaning, or for another key.
                if let Some((ErrorKind::Malformed, message)) = &refused
                    && message.starts_with(&format!("{path}:"))
                    && !is_open(&form)
                    && !(sample.is_object() && message.contains("missing key"))
                {
                    self.faults.push(format!("{program} is refused: {message}"));
                }
                if form["type"] == "integer" {
                    self.expect_alike(&program, &put(sample.as_f64().into()));
                }
            }
            if form["type"] == "array" {
                self.vary_items(&form, path, put);
            } else if form["type"] == "object" && !self.seen.contains(&form) {
                self.seen.push(form.clone());
                self.vary_keys(&form, self.samples(&form).remove(0), path, put);
            }
        }
    }

    fn vary_items(&mut self, form: &Value, path: &str, put: &dyn Fn(Value) -> Value) {
        let least = list(&self.samples(form)[0]).to_vec();
        // Steps within steps are read as those of the top level are.
        if path != "steps" && form["items"]["$ref"] == "#/$defs/Step" {
            return;
        }
        for at in 0..least.len().max(1) {
            self.vary(item_schema(form, at), &format!("{path}[{at}]"), &|item| {
                let mut items = least.clone();
                items.resize(least.len().max(1), Value::Null);
                items[at] = item;
                put(items.into())
            });
        }
    }

    fn vary_keys(&mut self, form: &Value, least: Value, path: &str, put: &dyn Fn(Value) -> Value) {
        let with = |key: &str, value: Value| {
            let mut object = least.clone();
            object[key] = value;
            put(object)
        };
        let without = |key: &str| {
            let mut object = least.clone();
            object.as_object_mut().unwrap().remove(key);
            put(object)
        };
        let inside = |key: &str| format!("{path}.{key}").trim_start_matches('.').to_owned();
        for (key, schema) in form["properties"].as_object().into_iter().flatten() {
            if list(&form["required"]).contains(&key.as_str().into()) {
                self.expect_refused(&without(key));
            } else if forms(&self.schema, schema).iter().any(|form| form["type"] == "null") {
                self.expect_alike(&without(key), &with(key, Value::Null));
            }
            self.vary(schema, &inside(key), &|value| with(key, value));
        }
        match &form["additionalProperties"] {
            Value::Bool(false) => self.expect_refused(&with("unheard_of", Value::Null)),
            Value::Null => {}
            named => self.vary(named, &inside("y"), &|value| with("y", value)),
        }
    }

    fn expect_alike(&mut self, usual: &Value, other: &Value) {
        if refusal(usual) != refusal(other) {
            self.faults.push(format!("{other} is not read as {usual}: {:?}", refusal(other)));
        }
    }

    fn expect_refused(&mut self, program: &Value) {
        if refusal(program).is_none() {
            self.faults.push(format!("{program} is taken, though the schema refuses it"));
        }
    }
}

fn item_schema(array: &Value, at: usize) -> &Value {
    array["prefixItems"].get(at).unwrap_or(&array["items"])
}

fn compare_with_parser(schema: Value) -> Walk {
    let mut walk = Walk { schema: schema.clone(), seen: Vec::new(), faults: Vec::new() };
    walk.vary_keys(&schema, base(), "", &|program| program);
    walk
}

#[test]
fn the_parser_takes_what_the_schema_allows() {
    let walk = compare_with_parser(Program::schema());
    assert!(walk.faults.is_empty(), "{:#?}", walk.faults);
    let steps = walk.seen.iter().filter(|form| form["properties"]["op"].is_object());
    assert_eq!(steps.count(), tilesim::registry::Op::all().len());
}

#[test]
fn a_schema_that_differs_from_the_parser_is_noticed() {
    for (pointer, wrong, fault) in [
        ("/properties/esr/type", json!(["boolean", "integer"]), "esr: invalid type"),
        ("/$defs/Declaration/properties/shape/items/type", json!("number"), "shape[0]: invalid"),
        ("/$defs/Chip/enum/0", json!("gc9"), "gc9"),
        ("/$defs/Declaration/required", json!(["dtype", "shape", "tile"]), "is taken"),
    ] {
        let mut schema = Program::schema();
        schema["properties"].as_object_mut().unwrap().remove("steps");
        *schema.pointer_mut(pointer).unwrap() = wrong;
        let faults = compare_with_parser(schema).faults;
        assert!(faults.iter().any(|found| found.contains(fault)), "{pointer}: {faults:#?}");
    }
}

#[test]
fn a_large_whole_float_keeps_its_digits() {
    let values = |seed: &str| {
        let step =
            format!(r#"{{"op": "hash.uniform", "seed64": {seed}, "high": 1e9, "out": "x"}}"#);
        let text = format!(
            r#"{{"tensors": {{"x": {{"dtype": "i64", "shape": [2]}}}}, "steps": [{step}]}}"#
        );
        let program = Program::parse(&text, ".")?;
        let x = program.tensor("x")?;
        let mut engine = program.load(Default::default())?;
        engine.run().and_then(|()| engine.read(&x))
    };
    assert_eq!(values("1.23e18").unwrap(), values("1230000000000000000").unwrap());
    assert!(values("1234567890123456789.0").is_err());
}
