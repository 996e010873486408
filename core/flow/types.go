package flow

import (
	"github.com/elfwright/elfwright/core/flow/internal/body"
	"github.com/elfwright/elfwright/core/flow/internal/functions"
	"github.com/elfwright/elfwright/core/flow/internal/jumptable"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/isa"
)

// These types are defined, and described in full, by the stage that makes their values.
type (
	// Range is the flat addresses from Start up to End.
	Range = memory.Range
	// Label is an Address inside a function, and the word or instruction From which it is taken.
	Label = memory.Label
	// Instruction is an instruction at its place. In an object its Target is what its relocation
	// says, and 0 if that names a symbol which is defined elsewhere.
	Instruction = isa.Located
	// Function is a body with the Parts that were split off from it.
	Function = functions.Function
	// Part is one contiguous range of a function's code.
	Part = functions.Part
	// Origin says how a part was found.
	Origin = functions.Origin
	// Callee is a Function of this file, an Import from another, or neither if that is not known.
	Callee = functions.Callee
	// Exit says how control leaves a block other than by its edges.
	Exit = body.Exit
	// Roles are the ways in which a block is entered, apart from branches.
	Roles = body.Roles
	// Doubt is a Reason for which a function is not understood, At some address.
	Doubt  = body.Doubt
	Reason = body.Reason
	// Table is a jump table or a table of labels, and Sizing says how its length is known.
	Table  = jumptable.Table
	Sizing = jumptable.Sizing
)

// The values of Origin, from the most trusted down.
const (
	FromPLT       = functions.FromPLT
	FromSymbol    = functions.FromSymbol
	FromFDE       = functions.FromFDE
	FromGo        = functions.FromGo
	FromEntry     = functions.FromEntry
	FromCall      = functions.FromCall
	FromReference = functions.FromReference
)

// The values of Exit.
const (
	Stays            = body.Stays
	Returns          = body.Returns
	TailCall         = body.TailCall
	IndirectTailCall = body.IndirectTailCall
	NoReturn         = body.NoReturn
	Traps            = body.Traps
	Unresolved       = body.Unresolved
	RunsOn           = body.RunsOn
)

// The bits of Roles.
const (
	Entry       = body.Entry
	LandingPad  = body.LandingPad
	Labelled    = body.Labelled
	Unreachable = body.Unreachable
)

// The values of Reason.
const (
	UnresolvedJump        = body.UnresolvedJump
	InvalidInstruction    = body.InvalidInstruction
	IntoInstruction       = body.IntoInstruction
	OverPrefix            = body.OverPrefix
	IntoData              = body.IntoData
	RunsOffEnd            = body.RunsOffEnd
	StrayCode             = body.StrayCode
	DamagedExceptionTable = body.DamagedExceptionTable
	ForeignLandingPad     = body.ForeignLandingPad
	TooLarge              = body.TooLarge
	NoCode                = body.NoCode
	TableTooLong          = body.TableTooLong
	TablesTooLong         = body.TablesTooLong
	TooManySteps          = body.TooManySteps
)

// The values of Sizing, from the least trusted up.
const (
	ByContents    = jumptable.ByContents
	ByMask        = jumptable.ByMask
	ByBoundsCheck = jumptable.ByBoundsCheck
	BySymbol      = jumptable.BySymbol
)
