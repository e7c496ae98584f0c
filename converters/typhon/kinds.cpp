#include "converters/typhon/kinds.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace ludus::trace::typhon {
namespace {

// Kinds with consecutive numbers.
struct Series {
  std::uint8_t first;
  std::string_view names;
};

constexpr std::array kSpans{
    Series{10, "SchedulerChunk"},
    Series{20, "TransactionCommit TransactionRollback TransactionCommitComponent TransactionPersist"},
    Series{30, "EcsSpawn EcsDestroy EcsQueryExecute EcsQueryCount EcsQueryAny EcsViewRefresh"},
    Series{40, "BTreeInsert BTreeDelete BTreeNodeSplit BTreeNodeMerge"},
    Series{50,
           "PageCacheFetch PageCacheDiskRead PageCacheDiskWrite PageCacheAllocatePage PageCacheFlush PageEvicted "
           "PageCacheDiskReadCompleted PageCacheDiskWriteCompleted PageCacheFlushCompleted PageCacheBackpressure "
           "ClusterMigration WriteTickFenceCluster WriteTickFenceClusterShadow WriteTickFenceClusterSpatial"},
    Series{75, "GcSuspension"},
    Series{80,
           "WalFlush WalSegmentRotate WalWait CheckpointCycle CheckpointCollect CheckpointWrite CheckpointFsync "
           "CheckpointTransition CheckpointRecycle StatisticsRebuild"},
    Series{117,
           "SpatialQueryAabb SpatialQueryRadius SpatialQueryRay SpatialQueryFrustum SpatialQueryKnn SpatialQueryCount "
           "SpatialRTreeInsert SpatialRTreeRemove SpatialRTreeNodeSplit SpatialRTreeBulkLoad"},
    Series{136, "SpatialTierIndexRebuild"},
    Series{138, "SpatialMaintainInsert SpatialMaintainUpdateSlowPath"},
    Series{143, "SpatialTriggerEval"},
    Series{149, "SchedulerSystemSingleThreaded SchedulerWorkerIdle"},
    Series{152, "SchedulerWorkerBetweenTick"},
    Series{155, "SchedulerDependencyFanOut"},
    Series{159, "SchedulerGraphBuild SchedulerGraphRebuild"},
    Series{163, "RuntimeTransactionLifecycle RuntimeSubscriptionOutputExecute StoragePageCacheDirtyWalk"},
    Series{173, "DataTransactionInit DataTransactionPrepare DataTransactionValidate"},
    Series{177, "DataTransactionCleanup"},
    Series{179, "DataMvccVersionCleanup"},
    Series{181, "DataIndexBTreeRangeScan"},
    Series{184, "DataIndexBTreeBulkInsert"},
    Series{187, "QueryParse QueryParseDnf QueryPlan QueryEstimate"},
    Series{192, "QueryPlanSort QueryExecuteIndexScan QueryExecuteIterate QueryExecuteFilter QueryExecutePagination"},
    Series{198, "QueryCount EcsQueryConstruct"},
    Series{201, "EcsQuerySubtreeExpand"},
    Series{204, "EcsViewRefreshPull EcsViewIncrementalDrain"},
    Series{209, "EcsViewRefreshFull EcsViewRefreshFullOr"},
    Series{214, "DurabilityWalQueueDrain DurabilityWalOsWrite DurabilityWalSignal"},
    Series{219, "DurabilityWalBuffer"},
    Series{221,
           "DurabilityWalBackpressure DurabilityCheckpointWriteBatch DurabilityCheckpointBackpressure "
           "DurabilityCheckpointSleep"},
    Series{226, "DurabilityRecoveryDiscover DurabilityRecoverySegment"},
    Series{229, "DurabilityRecoveryFpi DurabilityRecoveryRedo DurabilityRecoveryUndo DurabilityRecoveryTickFence"},
    Series{235,
           "RuntimeSubscriptionSubscriber RuntimeSubscriptionDeltaBuild RuntimeSubscriptionDeltaSerialize "
           "RuntimeSubscriptionTransitionBeginSync RuntimeSubscriptionOutputCleanup "
           "RuntimeSubscriptionDeltaDirtyBitmapSupplement SchedulerMetronomeWait"},
    Series{243, "RuntimePhaseSpan"},
    Series{245, "SchedulerSystemArchetype NamedSpan"},
    Series{249,
           "SpatialClusterMigrationDetectScan SpatialClusterAabbRefresh WriteTickFenceTable WriteTickFenceShadow "
           "WriteTickFenceSpatial"},
};

constexpr std::array kInstants{
    Series{0, "TickStart TickEnd PhaseStart PhaseEnd SystemReady SystemSkipped Instant GcStart GcEnd MemoryAllocEvent"},
    Series{36, "EcsSpawnBatch"},
    Series{76, "PerTickSnapshot ThreadInfo"},
    Series{90,
           "ConcurrencyAccessControlSharedAcquire ConcurrencyAccessControlSharedRelease "
           "ConcurrencyAccessControlExclusiveAcquire ConcurrencyAccessControlExclusiveRelease "
           "ConcurrencyAccessControlPromotion ConcurrencyAccessControlContention "
           "ConcurrencyAccessControlSmallSharedAcquire ConcurrencyAccessControlSmallSharedRelease "
           "ConcurrencyAccessControlSmallExclusiveAcquire ConcurrencyAccessControlSmallExclusiveRelease "
           "ConcurrencyAccessControlSmallContention ConcurrencyResourceAccessing ConcurrencyResourceModify "
           "ConcurrencyResourceDestroy ConcurrencyResourceModifyPromotion ConcurrencyResourceContention "
           "ConcurrencyEpochScopeEnter ConcurrencyEpochScopeExit ConcurrencyEpochAdvance ConcurrencyEpochRefresh "
           "ConcurrencyEpochSlotClaim ConcurrencyEpochSlotReclaim ConcurrencyAdaptiveWaiterYieldOrSleep "
           "ConcurrencyOlcLatchWriteLockAttempt ConcurrencyOlcLatchWriteUnlock ConcurrencyOlcLatchMarkObsolete "
           "ConcurrencyOlcLatchValidationFail"},
    Series{127,
           "SpatialGridCellTierChange SpatialGridOccupancyChange SpatialGridClusterCellAssign SpatialCellIndexAdd "
           "SpatialCellIndexUpdate SpatialCellIndexRemove SpatialClusterMigrationDetect SpatialClusterMigrationQueue "
           "SpatialClusterMigrationHysteresis"},
    Series{137, "SpatialTierIndexVersionSkip"},
    Series{140, "SpatialMaintainAabbValidate SpatialMaintainBackPointerWrite SpatialTriggerRegion"},
    Series{144,
           "SpatialTriggerOccupantDiff SpatialTriggerCacheInvalidate SchedulerSystemStartExecution "
           "SchedulerSystemCompletion SchedulerSystemQueueWait"},
    Series{151, "SchedulerWorkerWake"},
    Series{153, "SchedulerDispense SchedulerDependencyReady"},
    Series{156, "SchedulerOverloadLevelChange SchedulerOverloadSystemShed SchedulerOverloadTickMultiplier"},
    Series{161, "RuntimePhaseUoWCreate RuntimePhaseUoWFlush"},
    Series{166,
           "StorageSegmentCreate StorageSegmentGrow StorageSegmentLoad StorageChunkSegmentGrow StorageFileHandle "
           "StorageOccupancyMapGrow MemoryAlignmentWaste"},
    Series{176, "DataTransactionConflict"},
    Series{178, "DataMvccChainWalk"},
    Series{180, "DataIndexBTreeSearch"},
    Series{182, "DataIndexBTreeRangeScanRevalidate DataIndexBTreeRebalanceFallback"},
    Series{185, "DataIndexBTreeRoot DataIndexBTreeNodeCow"},
    Series{191, "QueryPlanPrimarySelect"},
    Series{197, "QueryExecuteStorageMode"},
    Series{200, "EcsQueryMaskAnd"},
    Series{202, "EcsQueryConstraintEnabled EcsQuerySpatialAttach"},
    Series{206, "EcsViewDeltaBufferOverflow EcsViewProcessEntry EcsViewProcessEntryOr"},
    Series{211, "EcsViewRegistryRegister EcsViewRegistryDeregister EcsViewDeltaCacheMiss"},
    Series{217, "DurabilityWalGroupCommit DurabilityWalQueue"},
    Series{220, "DurabilityWalFrame"},
    Series{225, "DurabilityRecoveryStart"},
    Series{228, "DurabilityRecoveryRecord"},
    Series{233, "DurabilityUowState DurabilityUowDeadline"},
    Series{242, "SchedulerOverloadDetector"},
    Series{244, "QueueTickEnd"},
    Series{247, "QueryDefinitionDescribe QueryArgs"},
    Series{254, "ThreadContextSwitch"},
};

constexpr std::array<std::string_view, 19> kCategories{
    "BTree",   "Checkpoint", "Cluster",     "Concurrency", "Data",          "Durability", "Ecs",
    "Gc",      "Memory",     "Page",        "Query",       "Runtime",       "Scheduler",  "Spatial",
    "Storage", "Tick",       "Transaction", "Wal",         "WriteTickFence"};

constexpr std::array<KindInfo, 256> kKinds = [] {
  std::array<KindInfo, 256> kinds{};
  const auto add = [&kinds](std::span<const Series> list, Shape shape) {
    for (auto [kind, names] : list) {
      for (std::size_t start = 0, end = 0; start < names.size(); start = end + 1) {
        end = std::min(names.find(' ', start), names.size());
        kinds.at(kind++) = {shape, names.substr(start, end - start)};
      }
    }
  };
  add(kSpans, Shape::kSpan);
  add(kInstants, Shape::kInstant);
  return kinds;
}();

}  // namespace

const KindInfo& InfoOfKind(std::uint8_t kind) { return kKinds[kind]; }

std::string_view CategoryOfKind(std::uint8_t kind) {
  for (const std::string_view category : kCategories) {
    if (kKinds[kind].name.starts_with(category)) return category;
  }
  return "Engine";
}

}  // namespace ludus::trace::typhon
