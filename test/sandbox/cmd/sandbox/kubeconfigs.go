package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// claim reserves the paths of kubeconfigs for this process. The first is the sign that all is ready, so none may be there
// before that, or after release.
func claim(owner string, paths ...string) (release func(), _ error) {
	lock, err := os.Create(paths[0] + ".lock")
	if err != nil {
		return nil, err
	}
	remove := func() (err error) {
		for _, path := range paths {
			err = errors.Join(err, os.RemoveAll(path))
		}
		return err
	}
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		err = fmt.Errorf("%s is already running in this checkout", owner)
	} else {
		err = remove()
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return func() {
		_ = remove() // The next start tries again.
		lock.Close()
	}, nil
}

// publish copies a file so that it appears whole.
func publish(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to+".new", content, 0o600), os.Rename(to+".new", to))
}
