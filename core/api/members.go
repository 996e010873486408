package api

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/core/work"
)

// largeMember is the size from which a member gets all the threads, and its reply is not held in memory.
const largeMember = 4 << 20

// RunOnMembers is Run for each ELF file of an archive, in text or JSON. It fails only if none can answer.
func (m *Method) RunOnMembers(b *program.Bundle, request any, format report.Format, w io.Writer) (outcome Outcome, err error) {
	if format != report.PlainText && format != report.JSON {
		return m.Run(b, request, format, w)
	}
	all := &memberRun{m, b, request, format, make([]memberResult, len(b.Members))}
	defer work.Catch(&err)()
	all.write(report.Output{Writer: w, Env: b.Env})
	if !slices.ContainsFunc(all.results, func(r memberResult) bool { return r.refusal == nil }) {
		return outcome, fmt.Errorf("%s: %w", membersLabel(b.Members[0].Name, len(b.Members)), all.results[0].refusal)
	}
	return Outcome{Messages: all.messages()}, nil
}

type memberRun struct {
	method  *Method
	bundle  *program.Bundle
	request any
	format  report.Format
	results []memberResult
}

type memberResult struct {
	messages []string
	// refusal is why there is no reply, such as that the member lacks the function that was asked for.
	refusal error
}

func (r *memberRun) write(out report.Output) {
	if r.format == report.JSON {
		out.Put([]byte(`{"members":[`))
	}
	members := r.bundle.Members
	for next := 0; next < len(members); {
		small := slices.IndexFunc(members[next:], func(m archive.Member) bool { return m.Source.Size() >= largeMember })
		if small == 0 {
			r.answer(next, out, nil)
			next++
			continue
		} else if small < 0 {
			small = len(members) - next
		}
		r.answerSmall(next, next+small, out)
		next += small
	}
	if r.format == report.JSON {
		out.Put([]byte("]}\n"))
	}
}

// answerSmall gives each thread members of its own, a few at a time to spare writes.
func (r *memberRun) answerSmall(from, to int, out report.Output) {
	const batchSize, scratchSize = 32 << 10, 256 << 10
	var total uint64
	for _, m := range r.bundle.Members[from:to] {
		total += m.Source.Size()
	}
	batch, scratch := max(int(batchSize*uint64(to-from)/max(total, 1)), 1), make([][]byte, out.Env.Workers())
	out.Env.StreamWrites(out.Writer, "reading members", (to-from+batch-1)/batch, func(worker, piece int, replies io.Writer) {
		scratch[worker] = slices.Grow(scratch[worker], scratchSize)
		for i := from + piece*batch; i < min(from+(piece+1)*batch, to); i++ {
			r.answer(i, report.Output{Writer: replies, Env: work.Env{Host: out.Env.Host, Budget: out.Env.Budget}}, scratch[worker])
		}
	})
}

func (r *memberRun) answer(index int, out report.Output, scratch []byte) {
	member, result := r.bundle.Members[index], &r.results[index]
	out.Env.Budget, out.Env.Meter = out.Env.Budget.Share(), new(work.Meter)
	defer out.Env.Budget.Close()
	reply := &headed{out, scratch, []byte("\nFile: " + report.Text(r.bundle.Name) + "(" + report.Text(member.Name) + ")\n")}
	if r.format == report.JSON {
		if index > 0 {
			out.Put([]byte(","))
		}
		out.Put(report.AppendJSON([]byte(`{"name":`), member.Name))
		reply.heading = []byte(`,"reply":`)
	}
	if alone, err := r.bundle.Alone(member, out.Env); err != nil {
		result.refusal = err
	} else {
		var outcome Outcome
		outcome, result.refusal = r.method.run(alone, r.request, r.format, report.Output{Writer: reply, Env: out.Env})
		result.messages = outcome.Messages
		p, _ := alone.Program()
		r.bundle.Release(p)
	}
	if work.Aborted(result.refusal) {
		work.Abort(result.refusal) // the member is not at fault, so the whole request fails
	}
	if r.format != report.JSON {
		return
	} else if result.refusal != nil {
		out.Put(report.AppendJSON([]byte(`,"error":`), result.refusal.Error()))
	}
	out.Put([]byte("}"))
}

// headed writes a heading before the first bytes, so that a member with nothing to show takes no lines.
type headed struct {
	out              report.Output
	scratch, heading []byte
}

func (h *headed) Lend() []byte { return h.scratch }

func (h *headed) Write(p []byte) (int, error) {
	if len(p) > 0 && h.heading != nil {
		h.out.Put(h.heading)
		h.heading = nil
	}
	return h.out.Writer.Write(p)
}

// messages says each thing once, however many members it is true of.
func (r *memberRun) messages() []string {
	type group struct {
		first, text string
		count       int
	}
	var groups []*group
	byKey := map[string]*group{}
	add := func(key, member, text string) {
		if byKey[key] == nil {
			byKey[key] = &group{first: member, text: text}
			groups = append(groups, byKey[key])
		}
		byKey[key].count++
	}
	for i, result := range r.results {
		name := r.bundle.Members[i].Name
		for _, message := range result.messages {
			add(message, name, message)
		}
		if _, damaged := errors.AsType[*elf.Damage](result.refusal); damaged {
			add(result.refusal.Error(), name, result.refusal.Error())
		} else if result.refusal != nil {
			add("", name, result.refusal.Error()) // refusals differ only in what they suggest
		}
	}
	var problems view.Problems
	problems.Note(r.bundle.Omissions()...)
	for _, unused := range r.bundle.UnusedCompanions() {
		problems.Note(unused)
	}
	for _, g := range groups {
		problems.Notef("%s: %s", membersLabel(g.first, g.count), g.text)
	}
	return problems.Messages()
}

func membersLabel(first string, count int) string {
	if count == 1 {
		return first
	}
	return first + " and " + finding.Count(count-1, "other member")
}
