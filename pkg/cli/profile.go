package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
)

// profile is the recording that --profile asks for.
type profile struct {
	kind, path string
	file       *os.File
}

func (s *session) startProfile() (err error) {
	p := &s.profile
	if p.kind == "none" {
		return nil
	} else if p.kind != "cpu" && pprof.Lookup(p.kind) == nil {
		return fmt.Errorf("unknown profile '%s'", p.kind)
	}
	p.file, err = os.Create(p.path)
	if err != nil {
		return err
	}
	switch p.kind {
	case "cpu":
		return pprof.StartCPUProfile(p.file)
	case "block":
		runtime.SetBlockProfileRate(1)
	case "mutex":
		runtime.SetMutexProfileFraction(1)
	}
	return nil
}

func (s *session) stopProfile() (err error) {
	p := &s.profile
	if p.file == nil {
		return nil
	}
	if p.kind == "cpu" {
		pprof.StopCPUProfile()
	} else {
		runtime.GC() // the heap profile is as of the last collection
		err = pprof.Lookup(p.kind).WriteTo(p.file, 0)
	}
	return errors.Join(err, p.file.Close())
}
