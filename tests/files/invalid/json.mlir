// RUN: opt %s --message-format json
hw.module @twice() {}
hw.module @twice() {}
