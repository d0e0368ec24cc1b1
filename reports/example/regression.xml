<?xml version='1.0' encoding='utf-8'?>
<testsuites name="tracegrade" tests="7" failures="3" errors="0" time="0">
  <testsuite name="before vs after" tests="7" failures="3" errors="0" skipped="0" time="0">
    <testcase classname="tracegrade" name="verdict" time="0">
      <failure type="regressed" message="Builtin.TrajectoryAnyOrderMatch, Builtin.TrajectoryInOrderMatch: fell from 0.986 to 0.500, which noise is unlikely to explain.">Builtin.TrajectoryAnyOrderMatch, Builtin.TrajectoryInOrderMatch: fell from 0.986 to 0.500, which noise is unlikely to explain.
Possible cause: track_shipment is called in 0% of sessions, down from 50%.</failure>
    </testcase>
    <testcase classname="tracegrade" name="Builtin.TrajectoryAnyOrderMatch" time="0">
      <failure type="regressed" message="fell from 0.986 to 0.500, which noise is unlikely to explain">fell from 0.986 to 0.500, which noise is unlikely to explain
Baseline 0.986, candidate 0.500, 95% interval of the change -0.795 to -0.176, p &lt;0.001.</failure>
    </testcase>
    <testcase classname="tracegrade" name="Builtin.TrajectoryInOrderMatch" time="0">
      <failure type="regressed" message="fell from 0.986 to 0.500, which noise is unlikely to explain">fell from 0.986 to 0.500, which noise is unlikely to explain
Baseline 0.986, candidate 0.500, 95% interval of the change -0.795 to -0.176, p &lt;0.001.</failure>
    </testcase>
    <testcase classname="tracegrade" name="Check.ToolSucceeded" time="0" />
    <testcase classname="tracegrade" name="Check.NoLoop" time="0" />
    <testcase classname="tracegrade" name="Check.TurnAnswered" time="0" />
    <testcase classname="tracegrade" name="Check.ValidArguments" time="0" />
    <system-out>Paired by scenario: 14 in both runs.
Possible cause: track_shipment is called in 0% of sessions, down from 50%.</system-out>
  </testsuite>
</testsuites>
