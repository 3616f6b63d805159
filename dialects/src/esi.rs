//! What PyCDE leaves of the `esi` dialect once channels and services are lowered: records for its
//! manifest, and the declarations of services. They yield no hardware.

use crate::family::families;
use crate::hw::InnerRef;
use crate::metadata::leave_unchecked;
use gatewright_ir::{Attr, Count, Design, Dialect, Ident, OpDef, Result, SymbolName, SymbolRef, Type, ops};

/// The dialect. Its types and attributes, such as `#esi.appid<…>`, are kept as text.
pub fn dialect() -> Dialect {
    Dialect::new("esi").ops([manifest(), services(), standard_services()].concat()).upgrade(upgrade)
}

ops! {
    fn manifest;

    /// The name, version and origin of a module.
    SymbolMetadata = "esi.manifest.sym" () [
        symbol: SymbolRef = "symbolRef", name: Option<Ident> = "name", repository: Option<Ident> = "repo",
        commit: Option<Ident> = "commitHash", version: Option<Ident> = "version", summary: Option<Ident> = "summary",
    ]
        .format("$symbol {name $name} {repo $repository} {commit $commit} {version $version} {summary $summary} %attrs");
    /// The constants of a module.
    SymbolConstants = "esi.manifest.constants" () [symbol: SymbolRef = "symbolRef", constants: Attr = "constants"]
        .format("$symbol $constants %attrs");
    /// Records a request for a service.
    RequestRecord = "esi.manifest.req" () [
        requestor: Attr = "requestor", port: InnerRef = "servicePort", standard: Option<Ident> = "stdService", ty: Type = "typeID",
    ]
        .format("$requestor, $port{ std $standard}, $ty %attrs");
    /// Records an implementation of a service.
    ServiceRecord = "esi.manifest.service_impl" () [
        id: Attr = "appID", is_engine: bool = "isEngine", service: Option<SymbolRef> = "service",
        standard: Option<Ident> = "stdService", implementation: Ident = "serviceImplName", details: Attr = "implDetails",
    ]
        .format("$id {svc $service} {std $standard} by $implementation {engine $is_engine} with $details %attributes {%region}")
        .regions(Count::Exactly(1), 1);
    /// Records a client of an implementation of a service.
    ClientRecord = "esi.manifest.impl_conn" () [
        path: Attr = "relAppIDPath", port: InnerRef = "servicePort", ty: Type = "typeID",
        channels: Option<Attr> = "channelAssignments", details: Option<Attr> = "implDetails",
    ]
        .format("$path req $port($ty) {channels $channels} {with $details} %attrs");
    /// The root of the hierarchy of application ids.
    HierarchyRoot = "esi.manifest.hier_root" () [top: SymbolRef = "topModuleRef"]
        .format("$top %attributes %region").region();
    /// An instance in the hierarchy of application ids.
    HierarchyNode = "esi.manifest.hier_node" () [id: Attr = "appID", module: SymbolRef = "moduleRef"]
        .format("$id mod $module %attributes %region").region();
    /// The whole manifest, compressed.
    CompressedManifest = "esi.manifest.compressed" () [data: Attr = "compressedManifest"].format("$data %attrs");
}

ops! {
    fn services;

    /// Declares a service by its ports.
    ServiceDecl = "esi.service.decl" () [name: SymbolName = "sym_name"].format("$name %region %attrs").region();
    /// A port of a service.
    ServicePort = "esi.service.port" () [name: SymbolName = "inner_sym", ty: Type = "toClientType"].format("$name %attrs : $ty");
    /// Declares a memory as a service.
    MemoryService = "esi.mem.ram" () [name: SymbolName = "sym_name", element: Type = "innerType", depth: u64 = "depth"]
        .format("$name $element x $depth %attrs");
}

const fn standard_service(def: OpDef) -> OpDef {
    def.format("$name %attrs")
}

families! {
    standard_services:
        /// Declares the service of plain channels.
        ChannelService = "esi.service.std.channel",
        /// Declares the service by which software calls hardware.
        FunctionService = "esi.service.std.func",
        /// Declares the service by which hardware calls software.
        CallService = "esi.service.std.call",
        /// Declares the service of memory-mapped registers.
        MmioService = "esi.service.std.mmio",
        /// Declares the service of the host's memory.
        HostMemoryService = "esi.service.std.hostmem",
        /// Declares the service of telemetry.
        TelemetryService = "esi.service.std.telemetry"
        => () [name: SymbolName = "sym_name"]: standard_service;
}

/// Whether ops of this name only describe the design. Channels and requests for services are hardware.
pub(crate) fn is_metadata(name: &str) -> bool {
    let Some(name) = name.strip_prefix("esi.") else { return false };
    name.starts_with("manifest.")
        || name.starts_with("service.std.")
        || matches!(name, "service.decl" | "mem.ram")
}

fn upgrade(design: &mut Design) -> Result<()> {
    let top = design.top_mut();
    for op in top.select(|op| op.name().starts_with("esi.") && op.def().is_known() && !op.has_fields()) {
        leave_unchecked(top, op);
    }
    Ok(())
}
