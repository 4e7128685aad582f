export { type AnyModel, type AnyModelOptions, anyModel } from './check/any-model.ts';
export { type CheckReport, checkAgent } from './check/check-agent.ts';
export type { Disturbance } from './check/moves.ts';
export type { CheckOptions, CheckOutcome, CheckStep } from './check/options.ts';
export { type StoreConformanceCase, storeConformance } from './conformance/store-conformance.ts';
export type { Bounds } from './explore/bounds.ts';
export {
  type Exploration,
  type ExploredPath,
  exploreMachine,
  type PlayablePath,
} from './explore/explore-machine.ts';
export type { ExploreOptions } from './explore/options.ts';
export type { PlayOptions } from './explore/play.ts';
export type { FakeApiOptions } from './fake/endpoint.ts';
export { type FakeApi, type FakeServer, fakeApi } from './fake/fake-api.ts';
export { type Gate, gate } from './fake/gate.ts';
export type {
  FakeRequest,
  Interruption,
  Part,
  Script,
  ScriptedCall,
  ScriptedError,
  ScriptedReply,
  ScriptedServerCall,
  Step,
  StepFunction,
} from './fake/script.ts';
export { type Recorder, type RecordOptions, record } from './recording/record.ts';
export { type Replay, replay } from './recording/replay.ts';
export { InvariantError } from './report/invariant-error.ts';
export type { Move, MoveType } from './report/move.ts';
export type { Report } from './report/report.ts';
