package wasm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/api/endpoint"
	"github.com/elfwright/elfwright/core/check"
	"github.com/elfwright/elfwright/core/view"
)

// CheckInParts runs the passes of a long check on up to so many new instances, which share limit bytes of memory, as
// core/view/check_parts.go describes. It returns nil for a check that should be run in one piece.
func (h *Host) CheckInParts(ctx context.Context, c endpoint.SharedCheck, file []byte, instances int, limit uint64) ([]check.Part, error) {
	var plan view.CheckPlan
	planner, err := h.open(ctx, c, file, limit)
	if err == nil {
		request := view.CheckPlanRequest{Only: c.Only, Instances: instances, Memory: endpoint.Budget(limit)}
		err = planner.ask(ctx, "checkPlan", request, &plan)
		_ = planner.Close(ctx) // it only unmaps memory
	}
	if err != nil || len(plan.Instances) < 2 {
		return nil, err
	}
	helpers, parts := make([]*helper, len(plan.Instances)), make([][]check.Part, len(plan.Instances))
	defer func() {
		for _, each := range helpers {
			if each != nil {
				_ = each.Close(ctx)
			}
		}
	}()
	var running errgroup.Group
	for i, own := range plan.Instances {
		running.Go(func() (err error) {
			helpers[i], err = h.open(ctx, c, file, limit/uint64(len(helpers))&^(pageSize-1))
			parts[i] = make([]check.Part, len(own.Tasks))
			for at := 0; at < len(own.Tasks) && err == nil; at++ {
				err = helpers[i].ask(ctx, "checkTask", view.CheckTaskRequest{Task: own.Tasks[at]}, &parts[i][at])
			}
			return err
		})
	}
	if err := running.Wait(); err != nil {
		return nil, err
	}
	all := slices.Concat(parts...)
	for i, own := range parts {
		running.Go(func() (err error) {
			for at := 0; at < len(own) && err == nil; at++ {
				if own[at].From == 0 && !own[at].IsWhole {
					err = helpers[i].ask(ctx, "checkTask", view.CheckTaskRequest{Task: own[at].Task, Parts: all}, &own[at])
				}
			}
			return err
		})
	}
	if err := running.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Concat(parts...), func(part check.Part) bool { return !part.IsWhole }), nil
}

const pageSize = 64 << 10

// helper is an instance with one file open.
type helper struct {
	*Instance
	opened api.Opened
}

func (h *Host) open(ctx context.Context, c endpoint.SharedCheck, file []byte, limit uint64) (*helper, error) {
	instance, err := h.Start(ctx, limit, endpoint.Budget(limit))
	if err != nil {
		return nil, err
	}
	opening := &helper{Instance: instance}
	number, err := instance.Add(ctx, c.Name, bytes.NewReader(file), uint64(len(file)))
	if err == nil {
		err = opening.ask(ctx, "open", api.OpenRequest{Input: number, OpenOptions: c.OpenOptions}, &opening.opened)
	}
	if err != nil {
		return nil, errors.Join(err, instance.Close(ctx))
	}
	return opening, nil
}

func (h *helper) ask(ctx context.Context, method string, params, reply any) error {
	request, err := json.Marshal(map[string]any{"method": method, "file": h.opened.File, "params": params})
	if err != nil {
		return err
	}
	var answer bytes.Buffer
	if err := h.Call(ctx, request, &answer); err != nil {
		return err
	}
	return json.Unmarshal(answer.Bytes(), reply)
}
