package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyALargePlanLeavesLessRoomForGarbage(t *testing.T) {
	assert.Equal(t, 100, gcPercent(0, planningGCPercent))
	assert.Equal(t, 100, gcPercent(leastRoom, planningGCPercent))
	assert.Equal(t, 50, gcPercent(2*leastRoom, planningGCPercent))
	assert.Equal(t, planningGCPercent, gcPercent(100*leastRoom, planningGCPercent))
	assert.Equal(t, 100, gcPercent(100*leastRoom, 0))
}
