package body

// Exit says how control leaves a block other than by its edges.
type Exit uint8

// The exits. A conditional one has an edge as well.
const (
	Stays Exit = iota
	Returns
	// TailCall is a jump to a known place outside the function.
	TailCall
	// IndirectTailCall is a jump through a function pointer.
	IndirectTailCall
	// NoReturn is a call that does not come back.
	NoReturn
	Traps
	// Unresolved is an indirect jump whose targets are not known.
	Unresolved
	// RunsOn continues past the end of the function's code.
	RunsOn
)

func (e Exit) String() string {
	return [...]string{"", "return", "tail call", "indirect tail call", "no return", "trap", "unresolved", "runs on"}[e]
}

// Roles are the ways in which a block is entered, apart from branches.
type Roles uint8

const (
	// Entry is the function's address, or a secondary entry: a function symbol or a called address inside it.
	Entry Roles = 1 << iota
	LandingPad
	// Labelled means that the address is taken.
	Labelled
	// Unreachable means that no known path leads here from an entry.
	Unreachable
)

// Has reports whether any of the given roles is set.
func (r Roles) Has(roles Roles) bool { return r&roles != 0 }

// Doubt is a reason for which a function is not understood.
type Doubt struct {
	Reason Reason
	// At is the instruction or the table entry in question, and Target where it leads, if that is the trouble.
	At, Target uint64
}

// Reason is a kind of Doubt.
type Reason uint8

// The reasons.
const (
	UnresolvedJump Reason = iota
	InvalidInstruction
	// IntoInstruction is a branch, a table entry or a landing pad that leads to the middle of an instruction.
	IntoInstruction
	// OverPrefix is the harmless case of that: the rest of the instruction is one too, as after "lock".
	OverPrefix
	// IntoData leads to what is known not to be code.
	IntoData
	RunsOffEnd
	// StrayCode is unreachable code beside a jump whose targets were guessed, and so perhaps one of them.
	StrayCode
	// DamagedExceptionTable leaves landing pads unknown.
	DamagedExceptionTable
	// ForeignLandingPad lies in code that is not known to be part of the function.
	ForeignLandingPad
	TooLarge
	// NoCode is for a function whose bytes the file lacks, as a separate debug file does.
	NoCode
	// TableTooLong, TablesTooLong and TooManySteps are UnresolvedJump, where a limit has stopped the analysis.
	TableTooLong
	TablesTooLong
	TooManySteps
)

func (r Reason) String() string {
	return [...]string{
		"an indirect jump is not resolved", "an instruction is invalid", "a branch goes to the middle of an instruction",
		"a branch skips an instruction's prefix", "control goes to data", "control runs past the end",
		"a jump may have further targets", "the exception table is damaged",
		"a landing pad is outside the function", "it is larger than the limit, 16 MiB", "the file does not hold its code",
		"an indirect jump is not resolved: its table has more entries than the limit, 1,048,576",
		"an indirect jump is not resolved: the function's tables have more entries than the limit, 4,194,304",
		"an indirect jump is not resolved: the analysis takes more steps than the limit, 100 for each instruction",
	}[r]
}
