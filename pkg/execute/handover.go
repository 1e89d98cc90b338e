package execute

import (
	"context"

	"github.com/davit-deploy/davit/pkg/resource"
)

func (w *writer) reassureKapp(context.Context, *resource.Object) {}
