package view

import (
	"github.com/elfwright/elfwright/core/check"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// A host without threads shares a long check among instances that each have the file open:
//
//  1. PlanCheck gives each instance its tasks.
//  2. Each runs RunCheckTask for its tasks, in order.
//  3. When all have, each runs it again, with all the parts, for any task that starts at 0 and is not yet whole.
//  4. JoinCheck makes the verdict of the whole parts. It is what RunCheck gives, byte for byte.
//
// After any failure the host runs RunCheck on one instance, which then has all the memory.

// CheckPlanRequest asks how to share a check.
type CheckPlanRequest struct {
	Only []string `json:"only,omitempty"`
	// Instances is the most that may run at once, and Memory the bytes that they may keep between them.
	Instances int    `json:"instances"`
	Memory    uint64 `json:"memory"`
}

// CheckPlan has the tasks of each instance. It has none if the check should be run in one piece.
type CheckPlan struct {
	Instances []CheckTasks `json:"instances"`
}

// CheckTasks are those of one instance.
type CheckTasks struct {
	Tasks []check.Task `json:"tasks"`
}

// PlanCheck reads only headers.
func PlanCheck(b *program.Bundle, request *CheckPlanRequest) (_ *CheckPlan, err error) {
	defer work.Catch(&err)()
	families, err := check.ParseFamilies(request.Only)
	plan := &CheckPlan{[]CheckTasks{}}
	if p, isSeveral := b.Program(); err == nil && isSeveral == nil {
		for _, tasks := range check.Plan(p, families, request.Instances, request.Memory) {
			plan.Instances = append(plan.Instances, CheckTasks{tasks})
		}
	}
	return plan, err
}

// CheckTaskRequest asks for a task to be run or, with Parts, to be finished.
type CheckTaskRequest struct {
	Task  check.Task   `json:"task"`
	Parts []check.Part `json:"parts,omitempty"`
}

// RunCheckTask does that.
func RunCheckTask(p *program.Program, request *CheckTaskRequest) (_ *check.Part, err error) {
	defer work.Catch(&err)()
	if len(request.Parts) > 0 {
		return check.Finish(p, request.Task, request.Parts)
	}
	return check.RunTask(p, request.Task)
}

// JoinCheckRequest is a check whose passes have been run. With only some of them, the verdict is what has been found so far.
type JoinCheckRequest struct {
	CheckRequest
	Parts []check.Part `json:"parts"`
}

// JoinCheck makes the verdict.
func JoinCheck(b *program.Bundle, request *JoinCheckRequest) (_ *Check, err error) {
	defer work.Catch(&err)()
	p, err := b.Program()
	if err != nil {
		return nil, err
	}
	forget, err := check.Recall(p, request.Parts)
	if err != nil {
		return nil, err
	}
	defer forget()
	return RunCheck(b, &request.CheckRequest)
}
