package logs

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/steelyard-eval/steelyard"
)

// An archive may expand to freeExpansion bytes, or to maxRatio times its size if that is more.
const (
	freeExpansion = 1 << 30
	maxRatio      = 200
)

// member is one file within an .eval archive.
type member struct {
	name     string
	method   uint16
	checksum uint32
	size     uint64
	raw      func() (io.Reader, error)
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

// listMembers returns the members in the order written, and checks the limits before
// any is expanded. An archive is cut if the directory at its end is missing.
func listMembers(file *os.File) (members []member, cut bool, err error) {
	info, err := file.Stat()
	if err != nil {
		return nil, false, err
	}
	// A member's name is never used as a path.
	if directory, err := zip.NewReader(file, info.Size()); err == nil || errors.Is(err, zip.ErrInsecurePath) {
		for _, f := range directory.File {
			members = append(members, member{f.Name, f.Method, f.CRC32, f.UncompressedSize64, f.OpenRaw})
		}
	} else {
		members, cut = salvage(file, info.Size()), true
	}
	var total uint64
	for _, m := range members {
		if m.size > maxRecord {
			return nil, cut, recordTooLarge(fmt.Sprintf("%s in %s", m.name, file.Name()))
		}
		total += m.size
	}
	if limit := max(freeExpansion, maxRatio*uint64(info.Size())); total > limit {
		return nil, cut, steelyard.Invalidf("%s expands to %d MB; the limit is %d MB, or %d times an archive's size if that is more",
			file.Name(), total>>20, freeExpansion>>20, maxRatio)
	}
	return members, cut, nil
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
		packed, plain := uint64(h.Packed), uint64(h.Size)
		// Python puts 64-bit sizes first among the extra fields, after four bytes of their own.
		if extra := variable[h.NameLength:]; h.Packed == math.MaxUint32 && len(extra) >= 20 {
			plain, packed = binary.LittleEndian.Uint64(extra[4:]), binary.LittleEndian.Uint64(extra[12:])
		}
		if packed > uint64(size-start) {
			return members
		}
		raw := func() (io.Reader, error) { return io.NewSectionReader(file, start, int64(packed)), nil }
		members, at = append(members, member{string(variable[:h.NameLength]), h.Method, h.Checksum, plain, raw}), start+int64(packed)
	}
}

var decompressors = map[uint16]zip.Decompressor{
	zip.Store:            io.NopCloser,
	zip.Deflate:          flate.NewReader,
	zstd.ZipMethodWinZip: zstd.ZipDecompressor(zstd.WithDecoderMaxWindow(maxRecord)),
}

// decode reads a member as JSON. It never expands more than the member declared.
func (m member) decode(value any) error {
	raw, err := m.raw()
	if err != nil {
		return err
	}
	if decompressors[m.method] == nil {
		return fmt.Errorf("compression method %d is not known", m.method)
	}
	plain := decompressors[m.method](raw)
	defer plain.Close()
	data := make([]byte, m.size)
	if _, err := io.ReadFull(plain, data); err != nil || crc32.ChecksumIEEE(data) != m.checksum {
		return errors.New("its compressed data is damaged")
	}
	return decodeRecord(data, value)
}

// addMember writes a value's JSON with its sizes ahead of it, as Inspect does, so that
// salvage can find it.
func addMember(archive *zip.Writer, name string, modified time.Time, value any) error {
	var plain, packed bytes.Buffer
	deflate, _ := flate.NewWriter(&packed, flate.BestSpeed) // fails only for an unknown level
	if err := errors.Join(encodeJSON(io.MultiWriter(&plain, deflate), value), deflate.Close()); err != nil {
		return err
	}
	const utf8Name, zipVersion = 0x800, 20
	header := &zip.FileHeader{
		Name: name, Method: zip.Deflate, Flags: utf8Name, CreatorVersion: zipVersion, ReaderVersion: zipVersion,
		CRC32: crc32.ChecksumIEEE(plain.Bytes()), CompressedSize64: uint64(packed.Len()), UncompressedSize64: uint64(plain.Len()),
	}
	header.SetModTime(modified) //nolint:staticcheck // CreateRaw ignores the Modified field
	member, err := archive.CreateRaw(header)
	if err == nil {
		_, err = packed.WriteTo(member)
	}
	return err
}
