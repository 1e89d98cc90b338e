package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var sample = []file{{"davit", 0o755, []byte("#!/bin/sh\necho runs\n")}, {"completions/_davit", 0o644, []byte("script")}}

func TestTarUnpacksToAProgram(t *testing.T) {
	archive, err := packTar(sample)
	require.NoError(t, err)
	dir := t.TempDir()
	unpack := exec.Command("tar", "-xzf", "-", "-C", dir)
	unpack.Stdin = bytes.NewReader(archive)
	require.NoError(t, unpack.Run())

	output, err := exec.Command(filepath.Join(dir, "davit")).Output()
	require.NoError(t, err)
	assert.Equal(t, "runs\n", string(output))
	assert.FileExists(t, filepath.Join(dir, "completions", "_davit"))
}

func TestZipHoldsEveryFile(t *testing.T) {
	archive, err := packZip(sample)
	require.NoError(t, err)
	unpacked, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	require.NoError(t, err)
	for _, f := range sample {
		data, err := fs.ReadFile(unpacked, f.name)
		require.NoError(t, err)
		assert.Equal(t, f.data, data)
	}
}
