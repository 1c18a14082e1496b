// Targets and devices. Every kind of device computes as the chip does.
#pragma once

namespace poplar {

enum class TargetType { IPU, IPU_MODEL, CPU };

inline std::string toString(TargetType type) {
  return type == TargetType::IPU ? "IPU" : type == TargetType::CPU ? "CPU" : "IPU_MODEL";
}

}  // namespace poplar

namespace tilesim {
namespace host {

struct Machine {
  poplar::TargetType type = poplar::TargetType::IPU;
  std::string chip, architecture;
  unsigned ipus = 0, tilesPerIPU = 0, bytesPerTile = 0, longestLoop = 0;
  double hertz = 0;

  Machine() = default;
  // With no name, the chip is that of TILESIM_TARGET. With no tiles, the IPUs are whole.
  Machine(poplar::TargetType kind, poplar::StringRef name, unsigned count, unsigned tiles)
      : type(kind), ipus(count) {
    Reply reply = Request("target", name, count, tiles).call();
    chip = reply.text();
    architecture = reply.text();
    tilesPerIPU = unsigned(reply.number());
    bytesPerTile = unsigned(reply.number());
    hertz = double(reply.number());
    longestLoop = unsigned(reply.number());
  }

  // As `read_target` takes it.
  Message encoded() const { return Message().add(chip, ipus * tilesPerIPU, bytesPerTile); }
};

}  // namespace host
}  // namespace tilesim

namespace poplar {

class Target {
 public:
  tilesim::host::Machine machine;

  Target() = default;
  explicit Target(const tilesim::host::Machine &described) : machine(described) {}

  static Target createIPUTarget(unsigned ipus, unsigned tilesPerIPU, StringRef system,
                                const OptionFlags & = {}) {
    return Target({TargetType::IPU, system, ipus, tilesPerIPU});
  }
  static Target createIPUTarget(unsigned ipus, StringRef system, const OptionFlags & = {}) {
    return createIPUTarget(ipus, 0, system);
  }
  static Target createCPUTarget(bool = false, unsigned tiles = 1) {
    Target target({TargetType::CPU, "ipu2", 1, tiles});
    target.machine.bytesPerTile = UINT_MAX;
    return target;
  }
  Target createVirtualTarget(unsigned ipus, unsigned tilesPerIPU) const {
    if (ipus > getNumIPUs() || tilesPerIPU > getTilesPerIPU()) {
      throw poplar_error("a virtual target cannot have more IPUs or tiles than the real one");
    }
    Target fewer = *this;
    fewer.machine.ipus = ipus;
    fewer.machine.tilesPerIPU = tilesPerIPU;
    return fewer;
  }

  TargetType getTargetType() const { return machine.type; }
  StringRef getTargetArchString() const { return machine.architecture; }
  unsigned getNumIPUs() const { return machine.ipus; }
  unsigned getTilesPerIPU() const { return machine.tilesPerIPU; }
  unsigned getNumTiles() const { return machine.ipus * machine.tilesPerIPU; }
  unsigned getNumWorkerContexts() const { return 6; }
  unsigned getBytesPerTile() const { return machine.bytesPerTile; }
  std::uint64_t getMemoryBytes() const { return std::uint64_t(getNumTiles()) * getBytesPerTile(); }
  double getTileClockFrequency() const { return machine.hertz; }
  unsigned getRptCountMax() const { return machine.longestLoop; }
  unsigned getExchangeBytesPerCycle() const { return 4; }
  unsigned getMemcpyBytesPerCycle() const { return 8; }
  unsigned getDataPathWidth() const { return 64; }
  std::size_t getAtomicStoreGranularity() const { return 4; }
  std::size_t getTypeSize(const Type &type) const { return type.facts.size; }
  unsigned getVectorWidth(const Type &type) const { return unsigned(8 / type.facts.size); }
  unsigned getFloatVectorWidth() const { return getVectorWidth(FLOAT); }
  unsigned getHalfVectorWidth() const { return getVectorWidth(HALF); }
};

class Device {
  Target target;
  unsigned id = 0;
  mutable bool isHeld = false;

 public:
  Device() = default;
  Device(const Target &own, unsigned number) : target(own), id(number) {}

  static Device createCPUDevice(unsigned tiles = 1) {
    return {Target::createCPUTarget(false, tiles), 0};
  }
  static Device createSimulatorDevice(const Target &, const OptionFlags & = {}) {
    tilesim::host::lacks("`Device::createSimulatorDevice`");
  }
  Device createVirtualDevice(unsigned tilesPerIPU) const {
    return {target.createVirtualTarget(target.getNumIPUs(), tilesPerIPU), id};
  }

  bool attach() const { return isHeld = true; }
  bool isAttached() const { return isHeld; }
  bool supportsRemoteBuffers() const { return true; }
  void detach() const { isHeld = false; }
  std::vector<unsigned> getDriverIDs() const {
    std::vector<unsigned> ids(target.getNumIPUs());
    std::iota(ids.begin(), ids.end(), 0u);
    return ids;
  }
  unsigned getId() const { return id; }
  const Target &getTarget() const { return target; }
};

// Rule: there is one device of each of 1, 2, 4 ... 64 IPUs.
class DeviceManager {
 public:
  static DeviceManager createDeviceManager() { return {}; }

  std::size_t getNumDevices() const { return 7; }
  Device getDevice(unsigned id, const OptionFlags & = {}) const {
    if (id >= getNumDevices()) throw runtime_error("there is no device " + std::to_string(id));
    return {Target::createIPUTarget(1u << id, ""), id};
  }
  std::vector<Device> getDevices(const OptionFlags & = {}) const {
    std::vector<Device> devices;
    for (unsigned id = 0; id < getNumDevices(); ++id) devices.push_back(getDevice(id));
    return devices;
  }
  std::vector<Device> getDevices(TargetType type, unsigned ipus, const OptionFlags & = {}) const {
    for (unsigned id = 0; id < getNumDevices(); ++id) {
      if (type == TargetType::IPU && ipus == 1u << id) return {getDevice(id)};
    }
    return {};
  }
};

struct IPUModel {
  enum class RelativeSyncDelayType { AUTO, NO_DELAY };

  std::string IPUVersion;
  unsigned numIPUs = 1, tilesPerIPU, numWorkerContexts = 6, memoryBytesPerTile, minIPUSyncDelay = 0;
  double tileClockFrequency;
  bool compileIPUCode = true;
  RelativeSyncDelayType relativeSyncDelay = RelativeSyncDelayType::AUTO;

  explicit IPUModel(const char *version = "ipu2") : IPUVersion(version) {
    tilesim::host::Machine whole(TargetType::IPU_MODEL, version, 1, 0);
    tilesPerIPU = whole.tilesPerIPU;
    memoryBytesPerTile = whole.bytesPerTile;
    tileClockFrequency = whole.hertz;
  }

  Device createDevice(const OptionFlags & = {}, bool = false, unsigned id = 0) const {
    if (numWorkerContexts != 6) tilesim::host::lacks("a `numWorkerContexts` other than 6");
    Target target({TargetType::IPU_MODEL, IPUVersion, numIPUs, tilesPerIPU});
    target.machine.bytesPerTile = memoryBytesPerTile;
    target.machine.hertz = tileClockFrequency;
    return {target, id};
  }
};

}  // namespace poplar
