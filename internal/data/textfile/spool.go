package textfile

import "os"

// Spool is an append-only temporary file, made on the first write. Its zero
// value is ready to use, by one goroutine at a time.
type Spool struct {
	file     *os.File
	size     int64
	unlinked bool
}

// Size is how many bytes have been written.
func (s *Spool) Size() int64 { return s.size }

func (s *Spool) Write(p []byte) (int, error) {
	if s.file == nil {
		file, err := os.CreateTemp("", "steelyard-data-*")
		if err != nil {
			return 0, err
		}
		// Unlinked at once, it is not left behind by a kill. Windows refuses.
		s.file, s.unlinked = file, os.Remove(file.Name()) == nil
	}
	n, err := s.file.Write(p)
	s.size += int64(n)
	return n, err
}

// Read returns bytes that were written.
func (s *Spool) Read(offset int64, length int) ([]byte, error) {
	data := make([]byte, length)
	if length == 0 {
		return data, nil
	}
	_, err := s.file.ReadAt(data, offset)
	return data, err
}

// Close deletes the file and empties the spool.
func (s *Spool) Close() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	if !s.unlinked {
		err = os.Remove(s.file.Name())
	}
	*s = Spool{}
	return err
}
