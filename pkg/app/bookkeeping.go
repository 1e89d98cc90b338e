package app

import "github.com/davit-deploy/davit/pkg/resource"

// BookkeepingLabels are the label keys of a record, of its history and of its inventory.
var BookkeepingLabels = []string{resource.LabelIsApp, resource.LabelIsAppChange, labelInventory}
