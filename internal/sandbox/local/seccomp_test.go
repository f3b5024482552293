package local

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
)

// The filter for the other architecture cannot be run here, so both are interpreted.
func TestFiltersDecideEveryNumberByItsRule(t *testing.T) {
	for _, target := range []*arch.Info{arch.X86_64, arch.AARCH64} {
		rules := policy(setup{}, true)
		code, err := compile(target, rules)
		raw := make([]bpf.RawInstruction, len(code)/8)
		if _, decodeErr := binary.Decode(code, binary.LittleEndian, raw); err != nil || decodeErr != nil {
			t.Fatal(err, decodeErr)
		}
		filter, _ := bpf.Disassemble(raw)
		decide := func(program []bpf.Instruction, id arch.AuditArch, number int) int {
			vm, err := bpf.NewVM(program)
			if err != nil {
				t.Fatal(err)
			}
			call, _ := binary.Append(nil, binary.BigEndian, [16]uint32{uint32(number), uint32(id)})
			verdict, _ := vm.Run(call)
			return verdict
		}
		for number := range 600 {
			want := rules[target.SyscallNumbers[number]]
			if want == nil {
				want = rule{absent}
			}
			if got, want := decide(filter, target.ID, number), decide(want, target.ID, number); got != want {
				t.Errorf("%s: call %d gets %#x, want %#x", target.Name, number, got, want)
			}
		}
		read, x32 := target.SyscallNames["read"], 0x40000000
		if decide(filter, arch.I386.ID, read) != int(absent.Val) || decide(filter, target.ID, read|x32) != int(absent.Val) {
			t.Errorf("%s: a call of another architecture gets through", target.Name)
		}
	}
}

func TestEveryCallIsSpelledAsTheTablesHaveIt(t *testing.T) {
	names := strings.Fields(serverCalls)
	for name := range policy(setup{}, true) {
		names = append(names, name)
	}
	for _, name := range names {
		_, x86 := arch.X86_64.SyscallNames[name]
		if _, arm := arch.AARCH64.SyscallNames[name]; !x86 && !arm {
			t.Errorf("no architecture has %s", name)
		}
	}
}
