package elf

import (
	"strings"
	"unicode"

	"github.com/ianlancetaylor/demangle"
)

// Back-references let a short name expand exponentially, so output stops at
// 2^16 bytes. The demangler recurses, so longer input is left as it is.
const (
	maxDemangledBits = 16
	maxMangledLength = 1 << 15
)

// Demangle returns the source spelling of a C++ or Rust name, and any other name unchanged.
func Demangle(name string) string {
	if !strings.HasPrefix(name, "_Z") && !strings.HasPrefix(name, "_R") || len(name) > maxMangledLength {
		return name
	}
	bare, _, _ := strings.Cut(name, "@")
	return demangle.Filter(bare, demangle.MaxLength(maxDemangledBits)) + name[len(bare):]
}

// NameSearch matches symbols against what a user typed, mangled or not.
type NameSearch struct {
	text string
	// words are identifiers that a mangled name must hold for its demangled form
	// to match. Testing them first spares demangling nearly every name of a large file.
	words []string
}

// impliedWords can appear in a demangled name without appearing in the mangled one.
const impliedWords = " std allocator basic_string string char_traits basic_istream istream basic_ostream ostream basic_iostream iostream" +
	" operator new delete const volatile restrict unsigned signed void bool char char8_t char16_t char32_t wchar_t short int long" +
	" float double" +
	" __int128 __float128 auto decltype nullptr noexcept sizeof true false anonymous namespace lambda unnamed type clone abi" +
	" vtable VTT typeinfo name for construction guard variable non virtual covariant return thunk to TLS init wrapper function " +
	"reference temporary" +
	" closure shim impl as dyn mut fn unsafe extern str usize isize u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64 "

// NewNameSearch prepares a search.
func NewNameSearch(text string) NameSearch {
	search := NameSearch{text: text}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if !strings.Contains(impliedWords, word) && !unicode.IsDigit(rune(word[0])) {
			search.words = append(search.words, word)
		}
	}
	return search
}

func (s NameSearch) demangled(name string) string {
	for _, word := range s.words {
		if !strings.Contains(name, word) {
			return name
		}
	}
	return Demangle(name)
}

// Contains reports whether either spelling of a name contains the text.
func (s NameSearch) Contains(name string) bool {
	return strings.Contains(name, s.text) || strings.Contains(s.demangled(name), s.text)
}

// Equals reports whether either spelling of a name is the text. The version and the parameters may be left out.
func (s NameSearch) Equals(name string) bool {
	is := func(name string) bool {
		rest, ok := strings.CutPrefix(name, s.text)
		return ok && (rest == "" || rest[0] == '@' || rest[0] == '(')
	}
	return s.text != "" && (is(name) || is(s.demangled(name)))
}
