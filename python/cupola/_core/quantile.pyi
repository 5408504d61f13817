from cupola._core.arrays import _Binding

median: _Binding
partition: _Binding
quantile: _Binding
