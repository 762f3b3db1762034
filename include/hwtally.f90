! hwtally's regions and thread labels for Fortran 2003 and later. docs/bindings.md is the guide.
! Compile this file with your program, since a .mod file suits only the compiler that made it, and link -lhwtally.
! Trailing blanks are no part of a name. Any thread may call these.
module hwtally
  use, intrinsic :: iso_c_binding, only: c_char, c_int, c_null_char, c_null_ptr, c_ptr, c_size_t
  implicit none
  private
  public :: hwtally_region_begin, hwtally_region_end, hwtally_label_thread

  interface
    subroutine begin_sized(name, length) bind(c, name="hwtally_region_begin_sized")
      import :: c_char, c_size_t
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
    end subroutine begin_sized

    subroutine end_sized(name, length) bind(c, name="hwtally_region_end_sized")
      import :: c_char, c_size_t
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
    end subroutine end_sized

    function label_terminated(label, error) bind(c, name="hwtally_label_thread") result(code)
      import :: c_char, c_int, c_ptr
      character(kind=c_char), intent(in) :: label(*)
      type(c_ptr), value :: error
      integer(c_int) :: code
    end function label_terminated
  end interface

contains

  recursive subroutine hwtally_region_begin(name)
    character(len=*), intent(in) :: name

    call begin_sized(name, len_trim(name, c_size_t))
  end subroutine hwtally_region_begin

  recursive subroutine hwtally_region_end(name)
    character(len=*), intent(in) :: name

    call end_sized(name, len_trim(name, c_size_t))
  end subroutine hwtally_region_end

  ! Labels the calling thread KIND-thread#N, as in "worker-thread#3". `stat` gets 0, or an enum hwtally_code.
  recursive subroutine hwtally_label_thread(label, stat)
    character(len=*), intent(in) :: label
    integer, intent(out), optional :: stat
    character(kind=c_char, len=64) :: terminated ! longer than any label, so what is cut short is still refused
    integer :: length, code

    terminated = label
    length = min(len_trim(label), len(terminated) - 1)
    terminated(length + 1:length + 1) = c_null_char
    code = label_terminated(terminated, c_null_ptr)
    if (present(stat)) stat = code
  end subroutine hwtally_label_thread

end module hwtally
