/* The whole of Cupola. */
#ifndef CUPOLA_CUPOLA_H
#define CUPOLA_CUPOLA_H

#include <cupola/array.h>
#include <cupola/buffer.h>
#include <cupola/common.h>
#include <cupola/compile.h>
#include <cupola/context.h>
#include <cupola/copy.h>
#include <cupola/cuda_array.h>
#include <cupola/curand.h>
#include <cupola/device.h>
#include <cupola/dtype.h>
#include <cupola/elementwise.h>
#include <cupola/event.h>
#include <cupola/foreign.h>
#include <cupola/fusion.h>
#include <cupola/gl.h>
#include <cupola/graph.h>
#include <cupola/hooks.h>
#include <cupola/host.h>
#include <cupola/indexing.h>
#include <cupola/ipc.h>
#include <cupola/kernel.h>
#include <cupola/linker.h>
#include <cupola/matrix.h>
#include <cupola/module.h>
#include <cupola/numerics.h>
#include <cupola/op_table.h>
#include <cupola/pool.h>
#include <cupola/profile.h>
#include <cupola/random.h>
#include <cupola/rearrange.h>
#include <cupola/reduce.h>
#include <cupola/scan.h>
#include <cupola/snippet.h>
#include <cupola/solver.h>
#include <cupola/sort.h>
#include <cupola/sparse.h>
#include <cupola/status.h>
#include <cupola/stream.h>
#include <cupola/texture.h>
#include <cupola/transfer.h>
#include <cupola/view.h>

#endif
