package local

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
)

// harmless lists the system calls that touch only the caller, or files and
// descriptors that mounts and Landlock already govern.
const harmless = `
	access alarm arch_prctl brk capget chdir clock_getres clock_gettime clock_nanosleep close close_range
	copy_file_range creat dup dup2 dup3 epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait
	eventfd eventfd2 execve execveat exit exit_group faccessat faccessat2 fadvise64 fchdir fdatasync fgetxattr
	flistxattr flock fork fstat fstatat fstatfs fsync ftruncate futex get_mempolicy getcpu getcwd getdents getdents64
	getegid geteuid getgid getgroups getitimer getpeername getpgid getpgrp getpid getppid getpriority getrandom
	getresgid getresuid getrlimit getrusage getsid getsockname getsockopt gettid gettimeofday getuid link linkat
	lseek lstat madvise mbind membarrier mincore mkdir mkdirat mknod mknodat mlock mmap mprotect mremap msync
	munlock munmap nanosleep newfstatat open openat pause pipe pipe2 poll ppoll prctl pread64 preadv preadv2
	pselect6 pwrite64 pwritev pwritev2 read readahead readlink readlinkat readv recvfrom recvmsg rename renameat
	renameat2 restart_syscall rmdir rseq rt_sigaction rt_sigpending rt_sigprocmask rt_sigreturn rt_sigsuspend
	rt_sigtimedwait sched_get_priority_max sched_get_priority_min sched_getaffinity sched_getparam
	sched_getscheduler sched_yield select sendfile sendmsg sendto set_mempolicy set_robust_list set_tid_address
	setitimer setrlimit setsockopt shutdown sigaltstack signalfd signalfd4 splice stat statfs statx symlink
	symlinkat sysinfo time timer_create timer_delete timer_getoverrun timer_gettime timer_settime timerfd_create
	timerfd_gettime timerfd_settime times umask uname unlink unlinkat vfork wait4 waitid write writev`

const (
	sockets = "socket bind connect listen accept accept4"
	signals = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo"
	// tuning takes a process id first, where 0 is the caller.
	tuning = "prlimit64 sched_setaffinity sched_setparam sched_setscheduler"
	// Landlock does not govern these.
	ownership = "chmod fchmod fchmodat chown fchown fchownat lchown"
	times     = "utime utimes futimesat utimensat"
	// serverCalls are those that the fork server makes or judges by number.
	serverCalls = `capset fcntl ioctl landlock_add_rule landlock_create_ruleset landlock_restrict_self
		memfd_create mmap mount pivot_root prctl rt_sigprocmask seccomp sethostname setns signalfd4 umount2 unshare ` +
		signals + " " + tuning
)

// What a filter can decide. The numbers are Linux's, whatever system compiles it.
var (
	allow       = bpf.RetConstant{Val: 0x7fff0000}
	ask         = bpf.RetConstant{Val: 0x7fc00000}
	pretend     = bpf.RetConstant{Val: 0x50000}
	deny        = bpf.RetConstant{Val: 0x50000 | 1}  // EPERM
	notTerminal = bpf.RetConstant{Val: 0x50000 | 25} // ENOTTY
	absent      = bpf.RetConstant{Val: 0x50000 | 38} // ENOSYS, on which libraries take an older way
	unsupported = bpf.RetConstant{Val: 0x50000 | 95} // EOPNOTSUPP
)

// rule decides one system call, and always returns.
type rule []bpf.Instruction

// argument loads the low half of an argument, which is all that the kernel
// reads of those that the rules test.
func argument(index uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: 16 + 8*index, Size: 4} }

// when returns then if the masked argument is one of values, and else goes on.
func when(index, mask uint32, then bpf.RetConstant, values ...uint32) rule {
	r := rule{argument(index), bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: mask}}
	for _, value := range values {
		r = append(r, bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipFalse: 1}, then)
	}
	return r
}

// require denies the call unless the masked argument is one of values, and else goes on.
func require(index, mask uint32, values ...uint32) rule {
	r := rule{argument(index), bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: mask}}
	for i, value := range values {
		r = append(r, bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipTrue: uint8(len(values) - i)})
	}
	return append(r, deny)
}

func (r rule) otherwise(next ...bpf.Instruction) rule { return append(r, next...) }

// policy returns the rule of each call that has one. A filter that may ask
// leaves the calls that name a process to the supervisor.
func policy(s setup, mayAsk bool) map[string]rule {
	const (
		whole = 0xffffffff

		cloneForbidden = 0x7e020000 | 0x8000 // new namespaces, and CLONE_PARENT

		tcgets, tiocgwinsz, fionread, fionbio, fionclex, fioclex = 0x5401, 0x5413, 0x541b, 0x5421, 0x5450, 0x5451
		setOwner, setOwnerEx, setLease                           = 8, 15, 1024
		unix, inet, inet6, tcp, udp                              = 1, 2, 10, 6, 17
		stream, datagram, seqpacket                              = 1, 2, 5
		accessMode, truncate                                     = 3, 0x200
	)
	rules := map[string]rule{}
	set := func(names string, r ...bpf.Instruction) {
		for name := range strings.FieldsSeq(names) {
			rules[name] = r
		}
	}
	other := ask
	switch {
	case !mayAsk && s.Namespaces:
		other = allow
	case !mayAsk:
		other = deny
	}

	set(harmless, allow)
	set(sockets+" setsid setpgid", deny) // the supervisor knows a program's processes by their session
	set("fallocate getxattr lgetxattr listxattr llistxattr setxattr lsetxattr fsetxattr", unsupported)
	set("clone", when(0, cloneForbidden, allow, 0).otherwise(deny)...)
	set(signals, other)
	set(tuning, when(0, whole, allow, 0).otherwise(other)...)
	set("setpriority", when(0, whole, deny, 1, 2).otherwise(when(1, whole, allow, 0).otherwise(deny)...)...)
	// A datagram socket could send to any address, and the owner of a descriptor is sent signals.
	set("socketpair", when(1, 0xf, allow, stream, seqpacket).otherwise(deny)...)
	set("fcntl", when(1, whole, deny, setOwner, setOwnerEx, setLease).otherwise(allow)...)
	set("ioctl", when(1, whole, allow, tcgets, tiocgwinsz, fionread, fionbio, fionclex, fioclex).otherwise(notTerminal)...)

	if s.Namespaces {
		// multiprocessing hands descriptors over on a named socket, as a DataLoader's
		// workers do with each batch. Landlock alone could not keep it from the host's.
		set(sockets, allow)
		set("socket", when(0, whole, allow, unix).otherwise(deny)...)
		if s.OwnHost {
			tcpOrUDP := slices.Concat(require(0, whole, inet, inet6), require(1, 0xf, stream, datagram), require(2, whole, 0, tcp, udp), rule{allow})
			set("socket", when(0, whole, allow, unix).otherwise(tcpOrUDP...)...)
		}
		set(ownership+" "+times+" truncate", allow)
	} else {
		// Copying a file sets its mode and times, and must not fail. Touching one
		// passes no times, and creates it if this call fails.
		set(ownership+" "+times, pretend)
		set("utimensat", when(2, whole, deny, 0).otherwise(pretend)...)
		// Before its third version, Landlock lets a readable file be truncated.
		set("truncate", deny)
		set("open", when(1, accessMode|truncate, deny, truncate, accessMode|truncate).otherwise(allow)...)
		set("openat", when(2, accessMode|truncate, deny, truncate, accessMode|truncate).otherwise(allow)...)
	}
	return rules
}

// compile returns a filter for one architecture, as the kernel takes it. Calls
// with no rule, new ones and those of other architectures are absent.
func compile(target *arch.Info, rules map[string]rule) ([]byte, error) {
	byNumber := map[int]rule{}
	for name, r := range rules {
		if number, ok := target.SyscallNames[name]; ok {
			byNumber[number] = r
		}
	}
	var spans []span
	for number := range slices.Max(slices.Collect(maps.Keys(byNumber))) + 2 {
		r := byNumber[number]
		if r == nil {
			r = rule{absent}
		}
		if len(spans) == 0 || !slices.Equal(spans[len(spans)-1].rule, r) {
			spans = append(spans, span{uint32(number), r})
		}
	}
	raw, err := bpf.Assemble(append(rule{
		bpf.LoadAbsolute{Off: 4, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(target.ID), SkipTrue: 1},
		absent,
		bpf.LoadAbsolute{Off: 0, Size: 4},
	}, search(spans)...))
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.LittleEndian, raw)
}

// span is a run of system call numbers with one rule, up to the next span.
type span struct {
	first uint32
	rule  rule
}

// search finds a call's span by halving. The kernel runs a new filter on every
// number, once for each program, so a short path is worth having.
func search(spans []span) rule {
	if len(spans) == 1 {
		return spans[0].rule
	}
	middle := len(spans) / 2
	low, high := search(spans[:middle]), search(spans[middle:])
	branch := rule{bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: spans[middle].first, SkipTrue: uint8(len(low))}}
	if len(low) > 255 {
		branch = rule{bpf.JumpIf{Cond: bpf.JumpLessThan, Val: spans[middle].first, SkipTrue: 1}, bpf.Jump{Skip: uint32(len(low))}}
	}
	return slices.Concat(branch, low, high)
}

// kernel is what the fork server needs to know of one architecture.
type kernel struct {
	Calls        map[string]int `json:"calls"`
	AskingFilter []byte         `json:"asking_filter"`
	LoneFilter   []byte         `json:"lone_filter"`
}

// kernels describes each architecture by the name that uname gives it: a
// container's need not be this program's.
func kernels(asking, lone map[string]rule) (map[string]kernel, error) {
	all := map[string]kernel{}
	for _, target := range []*arch.Info{arch.X86_64, arch.AARCH64} {
		k := kernel{Calls: map[string]int{}}
		for name := range strings.FieldsSeq(serverCalls) {
			if number, ok := target.SyscallNames[name]; ok {
				k.Calls[name] = number
			}
		}
		var err error
		if k.LoneFilter, err = compile(target, lone); err != nil {
			return nil, err
		}
		if k.AskingFilter, err = compile(target, asking); err != nil {
			return nil, err
		}
		all[target.Name] = k
	}
	return all, nil
}
