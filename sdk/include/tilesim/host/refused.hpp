// What tilesim lacks. Programs share headers full of functions that they never call, so each of
// these is declared, and throws its own name.
#pragma once

namespace tilesim {
namespace host {

// Any argument at all, a braced list too.
struct Anything {
  Anything() = default;
  template <class T> Anything(const T &) {}
  Anything(std::initializer_list<Anything>) {}
};

using TensorPair = std::pair<poplar::Tensor, poplar::Tensor>;

}  // namespace host
}  // namespace tilesim

#define TILESIM_THREE \
  tilesim::host::Anything = {}, tilesim::host::Anything = {}, tilesim::host::Anything = {}
#define TILESIM_ANY TILESIM_THREE, TILESIM_THREE, TILESIM_THREE, TILESIM_THREE
#define TILESIM_REFUSED(Result, space, name) \
  inline Result name(TILESIM_ANY) { tilesim::host::lacks("`" #space "::" #name "`"); }

namespace poplar {

TILESIM_REFUSED(Tensor, poplar, getAndModifyFloatingPointBehaviour)

inline void setFloatingPointBehaviour(Graph &, program::Sequence &, const Tensor &,
                                      const DebugContext & = {}) {
  tilesim::host::lacks("the `setFloatingPointBehaviour` that takes a tensor");
}

}  // namespace poplar

namespace poputil {

TILESIM_REFUSED(poplar::Tensor, poputil, createPartitionableTensor)
TILESIM_REFUSED(poplar::Tensor, poputil, createBroadcastOperand)
TILESIM_REFUSED(poplar::Tensor, poputil, createIpuCopy)
TILESIM_REFUSED(poplar::Tensor, poputil, cloneToGraph)
TILESIM_REFUSED(void, poputil, iterateTensorPartitions)
TILESIM_REFUSED(unsigned, poputil, getTileImbalance)

}  // namespace poputil

namespace popops {

enum class SortOrder { NONE, ASCENDING, DESCENDING };

struct TopKParams {
  unsigned k;
  bool largest;
  SortOrder sortOrder;
  bool stableSort;

  TopKParams(unsigned count, bool takesLargest, SortOrder order, bool isStable = false)
      : k(count), largest(takesLargest), sortOrder(order), stableSort(isStable) {}
};

struct GatherParams {
  std::size_t maxElementsPerTile;
  GatherParams(std::size_t most = 65535) : maxElementsPerTile(most) {}
};

TILESIM_REFUSED(poplar::Tensor, popops, multiSlice)
TILESIM_REFUSED(poplar::Tensor, popops, createSliceTensor)
TILESIM_REFUSED(poplar::Tensor, popops, createIndicesTensor)
TILESIM_REFUSED(poplar::Tensor, popops, createSliceableTensorFromSlice)
TILESIM_REFUSED(poplar::Tensor, popops, gather)
TILESIM_REFUSED(poplar::Tensor, popops, createGatherInput)
TILESIM_REFUSED(poplar::Tensor, popops, topK)
TILESIM_REFUSED(poplar::Tensor, popops, createTopKInput)
TILESIM_REFUSED(poplar::Tensor, popops, sort)
TILESIM_REFUSED(poplar::Tensor, popops, sortKeyValue)
TILESIM_REFUSED(poplar::Tensor, popops, selectScalarFromRows)
TILESIM_REFUSED(poplar::Tensor, popops, createHostTransferableTensor)
TILESIM_REFUSED(tilesim::host::TensorPair, popops, topKKeyValue)
TILESIM_REFUSED(tilesim::host::TensorPair, popops, topKWithPermutation)
TILESIM_REFUSED(void, popops, multiUpdate)
TILESIM_REFUSED(void, popops, multiUpdateAdd)
TILESIM_REFUSED(void, popops, multiUpdateMax)
TILESIM_REFUSED(void, popops, scatter)
TILESIM_REFUSED(void, popops, sortInPlace)
TILESIM_REFUSED(void, popops, sortKeyValueInPlace)
TILESIM_REFUSED(void, popops, encodeOneHot)
TILESIM_REFUSED(void, popops, updateScalarInRows)

namespace embedding {
TILESIM_REFUSED(SlicePlan, popops::embedding, plan)
}  // namespace embedding

namespace rearrange {
TILESIM_REFUSED(poplar::Tensor, popops::rearrange, regroupIfBeneficial)
TILESIM_REFUSED(poplar::Tensor, popops::rearrange, regroupIfPossible)
TILESIM_REFUSED(poplar::Tensor, popops::rearrange, regroupTensor)
TILESIM_REFUSED(poplar::Tensor, popops::rearrange, partialTranspose)
}  // namespace rearrange

}  // namespace popops

namespace poplin {

struct ConvParams {
  struct InputTransform {
    std::vector<unsigned> truncationLower, truncationUpper, dilation, paddingLower, paddingUpper;
    std::vector<bool> flip;
    InputTransform(TILESIM_ANY) {}
  };
  struct OutputTransform {
    std::vector<unsigned> truncationLower, truncationUpper, stride, paddingLower, paddingUpper;
    OutputTransform(TILESIM_ANY) {}
  };

  InputTransform inputTransform, kernelTransform;
  OutputTransform outputTransform;

  ConvParams(TILESIM_ANY) {}
};

TILESIM_REFUSED(poplar::Tensor, poplin, convolution)
TILESIM_REFUSED(poplar::Tensor, poplin, createInput)
TILESIM_REFUSED(poplar::Tensor, poplin, createWeights)
TILESIM_REFUSED(poplar::Tensor, poplin, createBiases)
TILESIM_REFUSED(poplar::Tensor, poplin, calculateWeightDeltas)
TILESIM_REFUSED(poplar::Tensor, poplin, cholesky)
TILESIM_REFUSED(poplar::Tensor, poplin, triangularSolve)
TILESIM_REFUSED(poplar::Tensor, poplin, linspace)
TILESIM_REFUSED(void, poplin, addBias)
TILESIM_REFUSED(void, poplin, choleskyInPlace)
TILESIM_REFUSED(void, poplin, matMulReportPlan)

}  // namespace poplin

namespace popnn {

enum LossType { SUM_SQUARED_LOSS, CROSS_ENTROPY_LOSS };

TILESIM_REFUSED(poplar::program::Program, popnn, calcLoss)
TILESIM_REFUSED(poplar::program::Program, popnn, calcAccuracy)
TILESIM_REFUSED(poplar::Tensor, popnn, argMax)
TILESIM_REFUSED(poplar::Tensor, popnn, argMin)
TILESIM_REFUSED(poplar::Tensor, popnn, topK)
TILESIM_REFUSED(poplar::Tensor, popnn, nonLinearityInputGradient)
TILESIM_REFUSED(poplar::Tensor, popnn, logSoftmax)
TILESIM_REFUSED(tilesim::host::TensorPair, popnn, maxAndArgMax)
TILESIM_REFUSED(tilesim::host::TensorPair, popnn, minAndArgMin)
TILESIM_REFUSED(void, popnn, logSoftmaxInPlace)

}  // namespace popnn

namespace popsparse {
inline void addCodelets(poplar::Graph &) {}
}  // namespace popsparse

namespace gcl {

enum class CollectiveOperator { ADD, MEAN, MUL, MIN, MAX, LOGICAL_AND, LOGICAL_OR, SQUARE_ADD };
enum class CommGroupType { ALL, CONSECUTIVE, ORTHOGONAL };

struct CommGroup {
  CommGroup(CommGroupType = CommGroupType::ALL, unsigned = 0, unsigned = 1) {}
};

TILESIM_REFUSED(poplar::Tensor, gcl, allReduceCrossReplica)
TILESIM_REFUSED(poplar::Tensor, gcl, allGatherCrossReplica)
TILESIM_REFUSED(poplar::Tensor, gcl, reduceScatterCrossReplica)
TILESIM_REFUSED(poplar::Tensor, gcl, allToAllCrossReplica)
TILESIM_REFUSED(poplar::Tensor, gcl, broadcastCrossReplica)
TILESIM_REFUSED(void, gcl, allReduceInPlaceCrossReplica)
TILESIM_REFUSED(void, gcl, allReduceToDestinationCrossReplica)
TILESIM_REFUSED(std::vector<unsigned>, gcl, perIPUTiles)
TILESIM_REFUSED(unsigned, gcl, getMinIoTiles)

}  // namespace gcl

namespace pva {
TILESIM_REFUSED(Report, pva, openReport)
}  // namespace pva

#undef TILESIM_REFUSED
#undef TILESIM_ANY
#undef TILESIM_THREE
