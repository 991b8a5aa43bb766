package rig

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
)

// AnonymousBytes returns a Linux process's resident memory without mapped files, such as Badger's tables.
func AnonymousBytes(pid int) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, found := bytes.Cut(status, []byte("RssAnon:"))
	if !found {
		return 0, fmt.Errorf("process %d has exited", pid)
	}
	kilobytes, err := strconv.ParseInt(string(bytes.Fields(rest)[0]), 10, 64)
	return kilobytes << 10, err
}

// ProcessID returns that of the instance's latest start.
func (i *Instance) ProcessID() int { return i.process.command.Process.Pid }
