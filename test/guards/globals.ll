; A global that holds an array is padded, and keeps its symbol.
; RUN: %opt -passes=mvx-guard-globals -S %s | FileCheck %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; CHECK:     @mvx.padded.table = private global <{ [16 x i8], [13 x i8], [19 x i8] }> zeroinitializer, align 8
@table = global [13 x i8] zeroinitializer

; CHECK-NEXT: @number = global i32
; CHECK-NEXT: @placed = global
; CHECK-NEXT: @local = thread_local
; CHECK-NEXT: @overridable = weak
; CHECK-NEXT: @literal = private
; CHECK-NEXT: @page = global
@number = global i32 0
@placed = global [2 x i32] zeroinitializer, section "list"
@local = thread_local global [2 x i32] zeroinitializer
@overridable = weak global [2 x i32] zeroinitializer
@literal = private unnamed_addr constant [2 x i8] c"a\00"
@page = global [4096 x i8] zeroinitializer, align 4096

; CHECK: @mvx.global = {{.*}} i64 13 }, section "mvx_globals", align 8, !associated
; CHECK: @table = alias [13 x i8], getelementptr inbounds (i8, ptr @mvx.padded.table, i64 16)
