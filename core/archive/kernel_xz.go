package archive

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/ulikunitz/xz/lzma"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// Linux has xz make the targets of calls absolute before it compresses them. Our xz library lacks those filters, so the blocks
// of a kernel are taken apart here (The .xz File Format, sections 3 and 5.3).

const filterX86, filterARM, filterARM64, filterLZMA2 = 0x04, 0x07, 0x0a, 0x21

func (w *walker) expandFilteredXZ(name string, payload []byte, size uint64) (image []byte, err error) {
	const streamHeaderSize, checkAt = 12, 7
	if len(payload) <= streamHeaderSize {
		return nil, io.ErrUnexpectedEOF
	}
	checkSize := 0
	if check := payload[checkAt] & 0xf; check != 0 {
		checkSize = 4 << ((check - 1) / 3)
	}
	for at := streamHeaderSize; at < len(payload); size = 0 {
		if payload[at] == 0 { // the index follows the last block
			return image, nil
		}
		headerEnd := min(at+4*(int(payload[at])+1), len(payload))
		unfilter, dictionary, err := readBlockHeader(payload[at+1 : headerEnd])
		if err != nil {
			return image, err
		}
		in := bytes.NewReader(payload[headerEnd:])
		block, err := w.expandBlock(name, in, dictionary, size)
		if unfilter(block); image != nil {
			block = append(image, block...)
		}
		if image = block; err != nil {
			return image, err
		}
		at = (len(payload)-in.Len()+3)&^3 + checkSize
	}
	return image, io.ErrUnexpectedEOF
}

func (w *walker) expandBlock(name string, in io.Reader, dictionary int, size uint64) ([]byte, error) {
	w.budget.Need("the dictionary of "+label(name), uint64(dictionary))
	defer w.budget.Release(uint64(dictionary))
	w.expand(name, uint64(dictionary))
	plain, err := lzma.Reader2Config{DictCap: dictionary}.NewReader2(in)
	if err != nil {
		return nil, err
	}
	return w.readWhole(name, &expansion{w, name, plain}, size)
}

func readBlockHeader(header []byte) (unfilter func([]byte), dictionary int, err error) {
	const hasCompressedSize, hasExpandedSize = 0x40, 0x80
	c := cursor.New("the xz block header", header, cursor.LittleEndian)
	flags := c.U8()
	for _, flag := range []uint8{hasCompressedSize, hasExpandedSize} {
		if flags&flag != 0 {
			c.ULEB()
		}
	}
	unfilter, dictionary = func([]byte) {}, lzma.MinDictCap
	for range flags&3 + 1 {
		id := c.ULEB()
		properties := c.Bytes(c.ULEB())
		known := map[uint64]func([]byte){filterX86: unfilterX86, filterARM: unfilterARM, filterARM64: unfilterARM64}[id]
		switch {
		case c.Err() != nil:
		case id == filterLZMA2 && len(properties) == 1:
			dictionary = int(min((2|uint64(properties[0]&1))<<(min(properties[0], 40)/2+11), maxDictionary))
		case known != nil && len(properties) == 0:
			unfilter = known
		default:
			return nil, 0, fmt.Errorf("the kernel is compressed with xz's filter %#x; expand it with Linux's scripts/extract-vmlinux", id)
		}
	}
	return unfilter, dictionary, c.Err()
}

// unfilterX86 makes the operands of call and jmp relative again. The filter cannot know where instructions start, so it changes
// an operand only if its top byte is 0x00 or 0xff, and if the opcodes that it passed over in the last three bytes allow.
func unfilterX86(code []byte) {
	isSign := func(b byte) bool { return b == 0 || b == 0xff }
	// Bit n of passed is set if the byte n+1 places back was such an opcode. reach gives the furthest of them.
	reach := [8]int{0, 1, 2, 2, 3, 3, 3, 3}
	passed, previous := 0, -1
	for i := 0; i+4 < len(code); i++ {
		if code[i]&0xfe != 0xe8 {
			continue
		}
		passed, previous = passed<<min(i-previous-1, 3)&7, i
		isBlocked := passed != 0 && (passed&(passed-1) != 0 || isSign(code[i+4-reach[passed]]))
		if isBlocked || !isSign(code[i+4]) {
			passed = passed<<1 | 1
			continue
		}
		target := binary.LittleEndian.Uint32(code[i+1:]) - uint32(i+5)
		if shift := 8 * reach[passed]; passed != 0 && isSign(byte(target>>(24-shift))) {
			target = target ^ (1<<(32-shift) - 1) - uint32(i+5)
		}
		binary.LittleEndian.PutUint32(code[i+1:], uint32(int32(target<<7)>>7))
		i += 4
	}
}

func eachWord(code []byte, change func(word, address uint32) uint32) {
	for i := 0; i+4 <= len(code); i += 4 {
		binary.LittleEndian.PutUint32(code[i:], change(binary.LittleEndian.Uint32(code[i:]), uint32(i)))
	}
}

// unfilterARM restores BL.
func unfilterARM(code []byte) {
	eachWord(code, func(word, address uint32) uint32 {
		if word>>24 != 0xeb {
			return word
		}
		return word&0xff000000 | (word-(address+8)/4)&0xffffff
	})
}

// unfilterARM64 restores BL, and ADRP within 512 MiB.
func unfilterARM64(code []byte) {
	eachWord(code, func(word, address uint32) uint32 {
		page := word>>29&3 | word>>3&0x1ffffc
		switch {
		case word>>26 == 0x25:
			return word&0xfc000000 | (word-address/4)&0x3ffffff
		case word&0x9f000000 != 0x90000000 || (page+0x20000)&0x1c0000 != 0:
			return word
		}
		page = uint32(int32((page-address>>12)<<14) >> 14)
		return word&0x9000001f | page&3<<29 | page&0x1ffffc<<3
	})
}
