//! The constructors of `poplar::program`. What they are given is checked when an engine is made.

use std::rc::Rc;

use crate::sdk::exception::{Thrown, unknown};
use crate::sdk::print::Format;
use crate::sdk::program::{Kind, Program};
use crate::sdk::session::Session;
use crate::sdk::wire::Reader;

pub fn make(session: &mut Session, name: &str, request: &mut Reader<'_>) -> Thrown<()> {
    let (id, label) = (request.number()?, request.string()?);
    let parts = request.list(|request| session.programs.read(request).cloned())?;
    let mut tensor = |request: &mut Reader<'_>| {
        session.tensors.read(request).cloned().map_err(|error| error.at(&label))
    };
    let kind = match name {
        "Sequence" => Kind::Sequence,
        "Execute" => Kind::Execute { graph: request.number()?, set: request.size()? },
        "Copy" => Kind::Copy { from: tensor(request)?, to: tensor(request)? },
        "Transfer" => Kind::Transfer {
            tensor: tensor(request)?,
            stream: session.streams.read(request)?.clone(),
            to_host: request.flag()?,
        },
        "PrintTensor" => {
            Kind::Print { tensor: tensor(request)?, format: Box::new(Format::read(request)?) }
        }
        "SetMode" => {
            let mut switches = [None; 5];
            for switch in &mut switches {
                // Any other number leaves the switch as it is.
                *switch = [false, true].get(request.size()?).copied();
            }
            Kind::SetMode(switches)
        }
        "Repeat" => Kind::Repeat(request.number()?),
        "While" => Kind::While { condition: tensor(request)?, wanted: request.flag()? },
        "If" => Kind::If(tensor(request)?),
        "Switch" => Kind::Switch {
            value: tensor(request)?,
            cases: request.list(|request| Ok(request.number()?.cast_signed()))?,
        },
        _ => return Err(unknown(name)),
    };
    session.programs.insert(id, Rc::new(Program { label, kind, parts }));
    Ok(())
}
