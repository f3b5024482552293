package logs

import (
	"archive/zip"
	"compress/flate"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"

	"github.com/klauspost/compress/zstd"

	"github.com/steelyard-eval/steelyard"
)

// An archive may expand to freeExpansion bytes, or to maxRatio times its size if that is more.
const (
	freeExpansion = 1 << 30
	maxRatio      = 200
)

// archive is an .eval file, whole or cut short.
type archive struct {
	file *os.File
	zstd *zstd.Decoder
	// members are in the order written. Of two with one name, the later counts.
	members []member
	// cut means that the directory at the end is missing.
	cut bool
}

type member struct {
	name         string
	method       uint16
	checksum     uint32
	packed, size uint64
	offset       func() (int64, error)
}

// localHeader precedes each member's data.
type localHeader struct {
	Signature                          uint32
	Version, Flags, Method, Time, Date uint16
	Checksum, Packed, Size             uint32
	NameLength, ExtraLength            uint16
}

const localSignature = 0x04034b50

func isArchive(file *os.File) bool {
	var start [4]byte
	_, err := file.ReadAt(start[:], 0)
	return err == nil && binary.LittleEndian.Uint32(start[:]) == localSignature
}

// openArchive lists the members, and checks the limits before expanding any.
func openArchive(file *os.File) (*archive, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	a := &archive{file: file}
	// A member's name is never used as a path.
	if directory, err := zip.NewReader(file, info.Size()); err == nil || errors.Is(err, zip.ErrInsecurePath) {
		for _, f := range directory.File {
			a.members = append(a.members, member{f.Name, f.Method, f.CRC32, f.CompressedSize64, f.UncompressedSize64, f.DataOffset})
		}
	} else {
		a.members, a.cut = salvage(file, info.Size()), true
	}
	var total uint64
	for _, m := range a.members {
		if m.size > maxRecord {
			return nil, recordTooLarge(fmt.Sprintf("%s in %s", m.name, file.Name()))
		}
		total += m.size
	}
	if limit := max(freeExpansion, maxRatio*uint64(info.Size())); total > limit {
		return nil, steelyard.Invalidf("%s expands to %d MB; the limit is %d MB, or %d times an archive's size if that is more",
			file.Name(), total>>20, freeExpansion>>20, maxRatio)
	}
	a.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxRecord))
	return a, err
}

// salvage finds the whole members of an archive by walking from its start.
func salvage(file *os.File, size int64) []member {
	const sizesFollowData = 1 << 3
	var members []member
	for at := int64(0); ; {
		rest := io.NewSectionReader(file, at, size-at)
		var h localHeader
		if binary.Read(rest, binary.LittleEndian, &h) != nil || h.Signature != localSignature || h.Flags&sizesFollowData != 0 {
			return members
		}
		variable := make([]byte, int(h.NameLength)+int(h.ExtraLength))
		if _, err := io.ReadFull(rest, variable); err != nil {
			return members
		}
		start := at + int64(binary.Size(h)+len(variable))
		m := member{
			name: string(variable[:h.NameLength]), method: h.Method, checksum: h.Checksum, packed: uint64(h.Packed), size: uint64(h.Size),
			offset: func() (int64, error) { return start, nil },
		}
		// Python puts 64-bit sizes first among the extra fields, after four bytes of their own.
		if extra := variable[h.NameLength:]; h.Packed == math.MaxUint32 && len(extra) >= 20 {
			m.size, m.packed = binary.LittleEndian.Uint64(extra[4:]), binary.LittleEndian.Uint64(extra[12:])
		}
		if m.packed > uint64(size-start) {
			return members
		}
		members, at = append(members, m), start+int64(m.packed)
	}
}

// decode reads a member as JSON. It never expands more than the member declared.
func (a *archive) decode(m member, value any) error {
	offset, err := m.offset()
	if err != nil {
		return err
	}
	var plain io.Reader = io.NewSectionReader(a.file, offset, int64(min(m.packed, math.MaxInt32)))
	switch m.method {
	case zip.Store:
	case zip.Deflate:
		plain = flate.NewReader(plain)
	case zstd.ZipMethodWinZip:
		if err := a.zstd.Reset(plain); err != nil {
			return err
		}
		plain = a.zstd
	default:
		return fmt.Errorf("compression method %d is not known", m.method)
	}
	data := make([]byte, m.size)
	if _, err := io.ReadFull(plain, data); err != nil || crc32.ChecksumIEEE(data) != m.checksum {
		return errors.New("its compressed data is damaged")
	}
	return decodeRecord(data, value)
}

func (a *archive) find(name string) (found member, ok bool) {
	for _, m := range a.members {
		if m.name == name {
			found, ok = m, true
		}
	}
	return found, ok
}

func (a *archive) close() {
	a.zstd.Close()
	a.file.Close()
}
