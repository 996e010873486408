package unwind

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"testing"
)

func oneFDE(machine Machine, program ...byte) *FDE {
	return &new(frames).addCIE("", entryState...).addFDE(codeAddress, 0x10, 0, program...).read(machine).FDEs[0]
}

func TestRows(t *testing.T) {
	const step = opAdvanceLoc | 4
	for name, c := range map[string]struct {
		machine Machine
		program []byte
		want    string
	}{
		"no instructions": {AMD64(), nil, "0-10 r7+8 16=[-8]"},
		"every register rule": {
			AMD64(),
			[]byte{opUndefined, 0, opSameValue, 1, opRegister, 2, 9, opValOffset, 3, 2, opValOffsetSF, 4, 0x7f, opOffsetExtendedSF, 5, 0x7e,
				opNegativeOffsetExtended, 6, 3, opExpression, 8, 1, 0x31, opValExpression, 9, 1, 0x32, opOffsetExtended, 70, 4},
			"0-10 r7+8 0=undefined 1=same 2=r9+0 3=cfa-16 4=cfa+8 5=[16] 6=[24] 8=[31] 9=(32) 16=[-8] 70=[-32]",
		},
		"restore goes back to the CIE": {
			AMD64(), []byte{opOffset | 16, 2, opOffset | 3, 3, step, opRestore | 16, opRestoreExtended, 3},
			"0-4 r7+8 3=[-24] 16=[-16]; 4-10 r7+8 16=[-8]",
		},
		"state is remembered at offset 0, with the CFA and without args_size": {
			AMD64(), []byte{opRememberState, opDefCFAOffset, 32, opOffset | 3, 2, opArgsSize, 16, step, opRestoreState},
			"0-4 r7+32 3=[-16] 16=[-8] args=16; 4-10 r7+8 16=[-8] args=16",
		},
		"a register after an expression takes the last offset": {
			AMD64(), []byte{opDefCFAExpression, 1, 0x50, opDefCFAOffsetSF, 0x7d, step, opDefCFARegister, 6},
			"0-4 (50) 16=[-8]; 4-10 r6+24 16=[-8]",
		},
		"empty advances make no rows, and long ones are cut": {
			AMD64(), []byte{opAdvanceLoc, opDefCFASF, 6, 0x7e, opSetLoc, 2, 0x10, 0, 0, opDefCFAOffset, 1, opAdvanceLoc2, 0, 1,
				opDefCFAOffset, 2},
			"0-2 r6+16 16=[-8]; 2-10 r6+1 16=[-8]",
		},
		"signing toggles and is remembered": {
			AArch64(), []byte{opNegateRAState, opRememberState, step, opNegateRAState, step, opRestoreState, step, opRestore | raSignState},
			"0-4 r7+8 16=[-8] signing=1; 4-8 r7+8 16=[-8]; 8-c r7+8 16=[-8] signing=1; c-10 r7+8 16=[-8]",
		},
		"signing by rule": {
			AArch64(), []byte{opValExpression, raSignState, 1, 0x31, step, opValExpression, raSignState, 1, 0x30, opNegateRAStateWithPC,
				step, opRegister, raSignState, 1},
			"0-4 r7+8 16=[-8] signing=1; 4-8 r7+8 16=[-8] signing=3; 8-10 r7+8 16=[-8] 34=r1+0 signing=4",
		},
	} {
		if got, err := spellRows(oneFDE(c.machine, c.program...)); got != c.want || err != nil {
			t.Errorf("%s:\n got %s (%v)\nwant %s", name, got, err, c.want)
		}
	}
}

func TestWindowSaveDependsOnTheMachine(t *testing.T) {
	if got, _ := spellRows(oneFDE(SPARC(), opNegateRAState)); !strings.HasSuffix(got, "30=[112] 31=[120]") {
		t.Errorf("SPARC: %s", got)
	}
	if _, err := spellRows(oneFDE(AMD64(), opNegateRAState)); err == nil {
		t.Error("x86-64 accepted opcode 0x2d")
	}
}

func TestDamagedProgramsKeepTheirEarlierRows(t *testing.T) {
	var manyRules []byte
	for register := range uint64(maxRules) {
		manyRules = binary.AppendUvarint(append(manyRules, opUndefined), 100+register)
	}
	for want, program := range map[string][]byte{
		"no remembered state": {opRestoreState},
		"0x3f is unknown":     {0x3f},
		"goes back by 0x4":    {opSetLoc, 0, 0x10, 0, 0},
		"needs 9 bytes":       {opDefCFAExpression, 9},
		"limit, 65535":        {opUndefined, 0x80, 0x80, 0x04},
		"limit, 256":          manyRules,
		"limit, 1048576":      bytes.Repeat([]byte{opRememberState}, maxRemembered/2+1),
	} {
		got, err := spellRows(oneFDE(AMD64(), append([]byte{opAdvanceLoc | 4}, program...)...))
		if got != "0-4 r7+8 16=[-8]" || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %s, %v", want, got, err)
		}
		if errors.Is(err, ErrNothingRemembered) != (program[0] == opRestoreState) {
			t.Errorf("%s: wrongly classed: %v", want, err)
		}
	}
}

func TestProgramsAtTheLimitsAreWhole(t *testing.T) {
	var manyRules []byte
	for register := range uint64(maxRules - 1) {
		manyRules = binary.AppendUvarint(append(manyRules, opUndefined), 65535-register)
	}
	// The CIE has one rule, which each state keeps.
	for _, program := range [][]byte{manyRules, bytes.Repeat([]byte{opRememberState}, maxRemembered/2)} {
		if _, err := spellRows(oneFDE(AMD64(), program...)); err != nil {
			t.Error(err)
		}
	}
}

func TestAtSeeksBothWaysWithoutAllocating(t *testing.T) {
	f := oneFDE(AMD64(), opAdvanceLoc|1, opRememberState, opDefCFAOffset, 16, opOffset|6, 2, opAdvanceLoc|8, opRestoreState)
	var rows Rows
	allocations := testing.AllocsPerRun(10, func() {
		rows.Reset(f)
		for _, c := range [][2]int64{{0, 8}, {8, 16}, {9, 8}, {15, 8}, {1, 16}, {0, 8}} {
			if got := rows.At(codeAddress + uint64(c[0])).CFA.Offset; got != c[1] {
				t.Errorf("at +%d the CFA's offset is %d, want %d", c[0], got, c[1])
			}
		}
		if rows.At(f.End) != nil || rows.At(f.Start-1) != nil {
			t.Error("a row outside the FDE")
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
