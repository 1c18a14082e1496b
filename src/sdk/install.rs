//! Writes the folder that host programs build against.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use crate::cpp::compile::compiler::Compiler;
use crate::diag::{Error, Result, refuse};
use crate::io::sha256;
use crate::system;

macro_rules! embedded {
    ($($path:literal),*) => { [$(($path, include_str!(concat!("../../sdk/", $path)))),*] };
}

/// The files that are written as they are.
const FILES: &[(&str, &str)] = &embedded!(
    "client/anchor.cpp",
    "client/client.cpp",
    "include/tilesim/host.hpp",
    "include/tilesim/host/client.h",
    "include/tilesim/host/callbacks.hpp",
    "include/tilesim/host/control.hpp",
    "include/tilesim/host/debug.hpp",
    "include/tilesim/host/device.hpp",
    "include/tilesim/host/elements.hpp",
    "include/tilesim/host/elementwise.hpp",
    "include/tilesim/host/engine.hpp",
    "include/tilesim/host/exceptions.hpp",
    "include/tilesim/host/expr.hpp",
    "include/tilesim/host/graph.hpp",
    "include/tilesim/host/halves.hpp",
    "include/tilesim/host/library.hpp",
    "include/tilesim/host/link.hpp",
    "include/tilesim/host/options.hpp",
    "include/tilesim/host/poplin.hpp",
    "include/tilesim/host/popnn.hpp",
    "include/tilesim/host/popops.hpp",
    "include/tilesim/host/poprand.hpp",
    "include/tilesim/host/poputil.hpp",
    "include/tilesim/host/program.hpp",
    "include/tilesim/host/refused.hpp",
    "include/tilesim/host/slices.hpp",
    "include/tilesim/host/tensor.hpp",
    "include/tilesim/host/types.hpp",
    "lib/cmake/poplar/poplar-config.cmake",
    "lib/cmake/poplibs/poplibs-config.cmake"
);

/// The vendor's headers, by folder. Each includes all of ours, since programs lean on what the
/// vendor's include in turn.
const HEADERS: &[(&str, &str)] = &[
    (
        "poplar",
        "ArrayRef CSRFunctions CodeletFileType CycleCount DataStream DataStreamType DebugContext \
         Device DeviceManager Engine Executable Graph GraphElements HalfFloat HostFunctionCallback \
         IPUModel IeeeHalf Interval OptionFlags PerfEstimateFunc PrintTensor ProfileValue Program \
         RandomSeed ReplicatedStreamMode RuntimeOptions SerializationFormat StreamCallback \
         StringRef SyncType Target TargetType Tensor TensorCloneMethod Type TypeConversion \
         TypeTraits VariableMappingMethod Vertex exceptions replication_factor",
    ),
    ("poputil", "Broadcast DebugInfo TileMapping Util VarStructure VertexTemplates exceptions"),
    (
        "popops",
        "AllTrue Cast Collectives DynamicSlice ElementWise ElementWiseUtil Encoding Expr ExprOp \
         Fill Gather HostSliceTensor Loop NaN Operation OperationDef Pad Rearrange Reduce \
         ScaledAdd Scatter SelectScalarFromRows Sort SortOrder TopK UpdateScalarInRows Zero codelets",
    ),
    (
        "poplin",
        "Cholesky ConvParams ConvUtil Convolution FullyConnected MatMul MeshGrid TriangularSolve \
         codelets",
    ),
    ("poprand", "RandomGen codelets"),
    ("popnn", "LogSoftmax Loss NonLinearity NonLinearityDef codelets"),
    ("popfloat/experimental", "CastToHalf"),
    ("popsparse", "codelets"),
    ("gcl", "Collectives TileAllocation"),
    ("pva", "pva"),
    ("pvti", "pvti"),
];

/// The vendor's headers whose functions would need a family of types just to be declared.
const LACKING: &[(&str, &str)] = &[
    ("popops", "CircBuf SequenceSlice"),
    ("poplin", "MultiConvolution Norms"),
    (
        "popnn",
        "BatchNorm CTCInference CTCLoss GroupNorm Gru InstanceNorm LayerNorm Lstm Norms Pooling \
         Recurrent Rnn",
    ),
    ("popsparse", "Embedding FullyConnected MatMul SparsePartitioner SparseTensor"),
];

/// Each stands for the one client library. `poplar-config.cmake` lists them too.
const LIBRARIES: &str =
    "poplar poputil popops poplin poprand popnn popfloat popsparse pvti pva gcl gcl_ct";
/// It also marks a folder as ours.
const VERSION_HEADER: &str = "include/tilesim/host/version.h";

/// What the headers, the client and the command must agree on.
pub fn version() -> String {
    let texts = FILES.iter().map(|(_, text)| *text).collect::<String>();
    format!("{}-{}", env!("CARGO_PKG_VERSION"), &sha256(texts.as_bytes())[..16])
}

/// Writes headers, libraries, CMake packages and `popc` into `folder`, and gives the path of the
/// script that enables them. Programs that are built with them start `command`, which is `tilesim`.
pub fn install(folder: &Path, command: &Path) -> Result<PathBuf> {
    system::require_linux("Poplar host programs")?;
    let absolute = |path: &Path| std::path::absolute(path).map_err(|error| Error::io(path, error));
    let (folder, command) =
        (absolute(folder)?.components().collect::<PathBuf>(), absolute(command)?);
    let (Some(root), Some(tilesim)) = (folder.to_str(), command.to_str()) else {
        refuse!("the paths of the folder and of tilesim must be UTF-8");
    };
    if root.contains([':', ';', '"', '\n']) {
        refuse!(
            "search paths cannot name `{root}`; choose a folder with no colon, semicolon, double quote or line break"
        );
    }
    let is_used = fs::read_dir(&folder).is_ok_and(|mut files| files.next().is_some());
    if is_used && !folder.join(VERSION_HEADER).exists() {
        refuse!("`{root}` holds other files; name a new or empty folder");
    }
    let compiler = Compiler::find()?;
    let write = |name: &str, text: &str| write(&folder.join(name), text);

    write(VERSION_HEADER, &format!("#define TILESIM_SDK_VERSION \"{}\"\n", version()))?;
    FILES.iter().try_for_each(|(name, text)| write(name, text))?;
    for (library, names) in HEADERS {
        for name in names.split_whitespace() {
            write(&format!("include/{library}/{name}.hpp"), "#include <tilesim/host.hpp>\n")?;
        }
    }
    for (library, names) in LACKING {
        for name in names.split_whitespace() {
            let error = format!("#error \"tilesim lacks what {library}/{name}.hpp declares\"\n");
            write(&format!("include/{library}/{name}.hpp"), &error)?;
        }
    }
    write(
        "client/command.h",
        &format!("#define TILESIM_COMMAND \"{}\"\n", escaped(command.as_os_str())),
    )?;
    // With no soname, a program finds the client by its path, whatever its environment.
    let client = "-shared -pthread -Wl,-z,nodelete client/client.cpp -o lib/libtilesim_client.so";
    build(&compiler, &folder, client)?;
    build(&compiler, &folder, "-c client/anchor.cpp -o lib/tilesim_anchor.o")?;
    // The anchor needs the client, so `--as-needed` keeps it even if it comes before the sources.
    let script =
        format!("INPUT(\"{root}/lib/tilesim_anchor.o\" \"{root}/lib/libtilesim_client.so\")\n");
    LIBRARIES.split(' ').try_for_each(|name| write(&format!("lib/lib{name}.so"), &script))?;

    write("bin/popc", &format!("#!/bin/sh\nexec {} sdk-popc -- \"$@\"\n", quoted(tilesim)))?;
    let popc = folder.join("bin/popc");
    system::make_executable(&popc).map_err(|error| Error::io(popc, error))?;
    let enable = include_str!("../../sdk/enable.sh").replace("@ROOT@", &quoted(root));
    write("enable", &enable)?;
    write("enable.sh", &enable)?;
    Ok(folder.join("enable.sh"))
}

/// A file that is right already keeps its time, so that `make` has nothing to do.
fn write(path: &Path, text: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| fs::write(path, text)).map_err(|error| Error::io(path, error))
}

fn build(compiler: &Compiler, folder: &Path, arguments: &str) -> Result<()> {
    let mut command = compiler.command();
    command.current_dir(folder).args(["-O2", "-fPIC", "-Iinclude"]).args(arguments.split(' '));
    let output = command.output().map_err(|error| Error::io(command.get_program(), error))?;
    if !output.status.success() {
        let (program, log) =
            (command.get_program().display(), String::from_utf8_lossy(&output.stderr));
        return Err(Error::Unavailable(format!(
            "{program} cannot build tilesim's client library:\n{log}"
        )));
    }
    Ok(())
}

/// As one word of a shell script.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// As the inside of a C string.
fn escaped(text: &OsStr) -> String {
    text.as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect()
}
