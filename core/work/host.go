package work

// Host is the kind of interface through which a request came. A message that
// tells the user to set an option must spell it as that interface does.
type Host uint8

// The hosts. Library is also the page, which has controls where the others have options.
const (
	Library Host = iota
	CommandLine
	HTTP
)

// Option spells an option, whose name is given without dashes.
func (h Host) Option(name string) string {
	switch h {
	case CommandLine:
		return "--" + name
	case HTTP:
		return `the parameter "` + name + `"`
	}
	return `the option "` + name + `"`
}

// FileOption is Option for one whose value is a file.
func (h Host) FileOption(name string) string {
	if h == HTTP {
		return `the form's part "` + name + `"`
	}
	return h.Option(name)
}
