! Thread N of three enters a region (N + 1) * 1,000 times.
program marked
  use hwtally
  use omp_lib
  implicit none
  character(len=40) :: padded = "outer", label
  character(len=2000) :: long
  integer :: refused, too_long, accepted

  call hwtally_label_thread("no label", refused)
  call hwtally_label_thread("a-thread#1" // repeat(" ", 60) // "x", too_long)
  call hwtally_label_thread("main-thread#0" // repeat(" ", 100), stat=accepted)
  print "(3i2)", refused, too_long, accepted

  !$omp parallel num_threads(3) private(label)
  write (label, "(a,i0)") "omp-thread#", omp_get_thread_num()
  call hwtally_label_thread(label)
  call hwtally_region_begin(padded)
  call repeat_inner(1000 * (omp_get_thread_num() + 1))
  call hwtally_region_end("outer")
  !$omp end parallel

  long = repeat("n", len(long))
  call hwtally_region_begin(long)
  call hwtally_region_end(long)
  call hwtally_region_begin("   ")

contains

  subroutine repeat_inner(times)
    integer, intent(in) :: times
    character(len=*), parameter :: text = "an inner part"
    integer :: i

    do i = 1, times
      call hwtally_region_begin(text(4:8))
      call hwtally_region_end("inner   ")
    end do
  end subroutine repeat_inner

end program marked
