//go:build !unix

package storage

import (
	"io/fs"
	"os"
)

func openDescriptor(string) (*os.File, error) { return nil, nil }

func checkStdout() error {
	_, err := os.Stdout.Stat()
	return err
}

func isMountPoint(string) bool { return false }

func copyOwner(*os.File, fs.FileInfo) error { return nil }
